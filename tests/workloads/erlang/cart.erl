%% A gen_server that reaches spin/1 by several routes, and waits in a file. A line that ends with
%% `@name` is one that a test looks for.
-module(cart).
-behaviour(gen_server).
-export([main/1, init/1, handle_call/3, handle_cast/2, spin/1]).

main([Seconds, Pipe]) ->
    {ok, Server} = gen_server:start(?MODULE, [], []),
    %% This leaves a helper waiting on a pipe.
    {ok, _} = inet_gethost_native:gethostbyname("localhost"),
    await_start(Pipe),
    Routes = [total, weight, by_fun, recurse, alternate, collect, in_bif, long_name],
    Spent = [{Route, repeat(Server, Route, list_to_float(Seconds))} || Route <- Routes],
    io:format("{~s}~n", [lists:join(",", [io_lib:format("\"~s\":~b", [R, T]) || {R, T} <- Spent])]),
    io:get_line(""),
    halt().

%% A dirty scheduler blocks in open() until the test opens the pipe too.
await_start(Pipe) ->
    {ok, File} = file:open(Pipe, [read, raw]), % @open
    ok = file:close(File),
    started.

%% Gives the CPU time that it took, in milliseconds.
repeat(Server, Route, Seconds) ->
    {Began, _} = statistics(runtime),
    Share = case Route of weight -> 3; _ -> 1 end,
    repeat_until(Server, Route, Began + Seconds * Share * 1000) - Began.

repeat_until(Server, Route, Until) ->
    gen_server:call(Server, Route, infinity),
    case statistics(runtime) of
        {Now, _} when Now < Until -> repeat_until(Server, Route, Until);
        {Now, _} -> Now
    end.

init([]) -> {ok, []}.

handle_cast(_, State) -> {noreply, State}.

handle_call(Route, _From, State) ->
    Result = route(Route), % @handle
    {reply, Result, State}.

route(total) -> total();
route(weight) -> weight();
route(by_fun) -> lists:foldl(fun(N, Sum) -> Sum + spin(N) end, 0, [300000, 300000]);
route(recurse) -> recurse(100);
route(alternate) -> ping(20000);
route(collect) -> collect(lists:seq(1, 20000), 20);
route(in_bif) -> in_bif(lists:seq(1, 20000), 100);
route(long_name) -> 'größe_of_a_function_whose_name_is_too_long_for_a_binary_on_the_heap_by_far'().

spin(Rounds) -> spin(Rounds, 1).

spin(0, Sum) -> Sum;
spin(Rounds, Sum) -> spin(Rounds - 1, (Sum * 31 + Rounds) rem 1000003). % @spin

total() ->
    1 + ?MODULE:spin(600000). % @total

weight() -> 1 + ?MODULE:spin(600000).

'größe_of_a_function_whose_name_is_too_long_for_a_binary_on_the_heap_by_far'() ->
    1 + ?MODULE:spin(600000).

recurse(0) -> 1 + ?MODULE:spin(600000);
recurse(Depth) -> 1 + recurse(Depth - 1).

ping(0) -> ?MODULE:spin(600000);
ping(Depth) -> 1 + pong(Depth - 1).

pong(Depth) -> 2 + ping(Depth).

collect(Live, 0) -> length(Live);
collect(Live, Count) ->
    erlang:garbage_collect(),
    collect(Live, Count - 1).

in_bif(_, 0) -> done;
in_bif(List, Count) -> in_bif(lists:reverse(List, []), Count - 1).
