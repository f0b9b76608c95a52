%% A shop on OTP's own web server. An order is parsed from XML, priced from Mnesia by a gen_server,
%% and written as XML again.
-module(shop).
-behaviour(gen_server).
-export([main/1, order/3, init/1, handle_call/3, handle_cast/2]).

main([Port]) ->
    ok = mnesia:start(),
    {atomic, ok} = mnesia:create_table(price, [{attributes, [item, cents]}]),
    [mnesia:dirty_write({price, "item" ++ integer_to_list(N), N * 7}) || N <- lists:seq(1, 100)],
    {ok, _} = gen_server:start({local, till}, ?MODULE, [], []),
    ok = inets:start(),
    {ok, _} = inets:start(httpd, [
        {port, list_to_integer(Port)}, {bind_address, {127, 0, 0, 1}}, {server_name, "shop"},
        {server_root, "."}, {document_root, "."},
        {modules, [mod_esi]}, {erl_script_alias, {"/api", [?MODULE]}}
    ]),
    timer:sleep(infinity).

order(Session, _Environment, _Input) ->
    Lines = [io_lib:format("<line item='item~b'/>", [N]) || N <- lists:seq(1, 40)],
    {Order, _} = xmerl_scan:string(lists:flatten(["<order>", Lines, "</order>"])),
    Items = [element(9, Item) || Item <- xmerl_xpath:string("//line/@item", Order)],
    Priced = [{line, [{item, Item}, {cents, Cents}], []} || {Item, Cents} <- gen_server:call(till, Items)],
    Receipt = xmerl:export_simple([{receipt, Priced}], xmerl_xml),
    mod_esi:deliver(Session, ["Content-Type: text/xml\r\n\r\n", base64:encode(iolist_to_binary(Receipt))]).

init([]) -> {ok, []}.

handle_cast(_, State) -> {noreply, State}.

handle_call(Items, _From, State) ->
    Read = fun() -> [{Item, Cents} || Key <- Items, {price, Item, Cents} <- mnesia:read(price, Key)] end,
    {atomic, Priced} = mnesia:transaction(Read),
    {reply, lists:keysort(2, Priced), State}.
