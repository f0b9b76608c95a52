<?php
// A request takes a few milliseconds, and answers with the CPU time of each of its parts.

require __DIR__ . "/../src/Till.php";
require __DIR__ . "/../vendor/acme/tax/Rates.php";

echo json_encode((new Shop\Till())->checkout());
