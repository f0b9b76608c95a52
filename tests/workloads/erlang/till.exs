# Sums prices in one module, and then in another that takes its place with the same code. It says
# when each is done, and waits for a line before the next.
defmodule Shop.Main do
  def await_start, do: {:ok, _} = File.read(hd(System.argv()))

  def run(function) do
    {began, _} = :erlang.statistics(:runtime)
    Stream.repeatedly(fn -> apply(Shop.Till, function, [1..20_000]) end)
    |> Enum.find(fn _ -> elem(:erlang.statistics(:runtime), 0) > began + 300 end)
    pause()
  end

  def pause do
    IO.puts("done")
    IO.gets("")
  end
end

Shop.Main.await_start()

for function <- [:checkout, :refund] do
  defmodule Shop.Till do
    def unquote(function)(items), do: 1 + Enum.reduce(items, 0, &(rem(&1 * &1, 7) + &2))
  end

  Shop.Main.run(function)
  :code.delete(Shop.Till)
  :code.purge(Shop.Till)
  # Its memory is freed a moment later.
  Process.sleep(300)
end
