// Its types and comments take up lines that the compiled code lacks.
export interface Item {
  price: number;
  count: number;
}

export class Cart {
  private readonly items: Item[] = [{ price: 3, count: 2 }];

  /* The sum of it all. */
  total(rounds: number): number {
    const first: Item = this.items[0];

    return first.price + weigh(rounds); // @total
  }
}

type Weight = number;

function weigh(rounds: number): Weight {
  let sum = 0;

  for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) | 0; // @weigh
  return sum;
}
