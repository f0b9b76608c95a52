<?php
// Reaches spin() by each route that PHP has, and waits in each way. A line that ends with `@name`
// is one that a test looks for.

namespace Shop;

function cpu_seconds(): float
{
    $usage = getrusage();
    return $usage["ru_utime.tv_sec"] + $usage["ru_stime.tv_sec"] +
        ($usage["ru_utime.tv_usec"] + $usage["ru_stime.tv_usec"]) / 1e6;
}

function spin(int $rounds = 100000): int // @function
{
    for ($i = 0, $sum = 1; $i < $rounds; $i++) $sum = ($sum * 31 + $i) % 1000003; // @spin
    return $sum;
}

class Cart
{
    public function total(): int
    {
        return spin(); // @total
    }

    public static function weight(): int
    {
        return spin(300000);
    }

    public function __get(string $name): int
    {
        return spin();
    }

    public function __call(string $name, array $arguments): int
    {
        return spin();
    }
}

class Receipt
{
    public function __destruct()
    {
        spin();
    }
}

function größe(): int
{
    return spin();
}

function lines(): \Generator
{
    yield spin();
}

function pages(): \Generator
{
    yield from lines();
}

function books(): \Generator
{
    yield from pages();
}

function recurse(int $depth): int
{
    return $depth > 1 ? recurse($depth - 1) + 1 : spin();
}

function in_fiber(): void
{
    spin();
}

function by_price(int $left, int $right): int
{
    return $left <=> $right;
}

function routes(): void
{
    $cart = new Cart();
    $cart->total(); // @routes
    Cart::weight();
    $cart->tax;
    $cart->discount();
    new Receipt();
    größe();
    foreach (books() as $_);
    recurse(300);
    array_map(fn () => spin(), [1]); // @first
    array_map(fn () => spin(), [1]); // @second
    (new class extends Cart {
        public function total(): int
        {
            return spin();
        }
    })->total();
    (new \Fiber(in_fiber(...)))->start();
}

function natives(): void
{
    $prices = range(1, 2000);
    shuffle($prices);
    usort($prices, by_price(...));
    preg_match('/^(?:[a-z]+\d?)*;x/', str_repeat("ab", 8) . "!;x");
    for ($i = 0; $i < 3000; $i++) {
        $cycle = new \stdClass();
        $cycle->self = $cycle;
    }
    gc_collect_cycles();
    eval("if (0) {" . str_repeat('$a = $b + 1;', 2000) . "}");
}

function in_sleep(): void
{
    usleep(300000); // @sleep
}

function in_network(): void
{
    [$ours, $theirs] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
    stream_set_timeout($ours, 0, 300000);
    fread($ours, 1);
}

function in_lock(): void
{
    $holder = proc_open(["flock", __FILE__, "-c", "echo; sleep 0.5"], [1 => ["pipe", "w"]], $pipes);
    fgets($pipes[1]);
    flock(fopen(__FILE__, "r"), LOCK_EX);
    proc_close($holder);
}

function await_start(): void
{
    fgets(STDIN);
}

function repeat(callable $work, float $seconds): float
{
    for ($began = cpu_seconds(); cpu_seconds() < $began + $seconds;) {
        $work();
    }
    return cpu_seconds() - $began;
}

await_start();
$spent = ["routes" => repeat(routes(...), $argv[1]), "natives" => repeat(natives(...), $argv[2])];
in_sleep();
in_network();
in_lock();
echo json_encode($spent + ["jit" => function_exists("opcache_get_status") &&
    (opcache_get_status(false)["jit"]["on"] ?? false)]), "\n";
fgets(STDIN);
