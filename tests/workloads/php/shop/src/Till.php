<?php

namespace Shop;

class Till
{
    public function checkout(): array
    {
        foreach (["price", "tax"] as $part) {
            $began = self::cpu();
            $this->$part();
            $spent[$part] = self::cpu() - $began;
        }
        $this->askStock();
        return $spent;
    }

    private function price(): int
    {
        return array_sum(array_map(fn ($item) => $item * $item % 7, range(1, 30000)));
    }

    private function tax(): int
    {
        return \Acme\Rates::sum(100000);
    }

    // With this many sockets, only the request around it tells the wait from an idle one.
    private function askStock(): void
    {
        $pairs = array_map(fn () => stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0), range(1, 6));
        $ours = array_column($pairs, 0);
        $none = null;
        stream_select($ours, $none, $none, 0, 2000);
    }

    private static function cpu(): int
    {
        $usage = getrusage();
        return ($usage["ru_utime.tv_sec"] + $usage["ru_stime.tv_sec"]) * 1000000 +
            $usage["ru_utime.tv_usec"] + $usage["ru_stime.tv_usec"];
    }
}
