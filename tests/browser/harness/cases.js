// The files of cases that hold twin implementations to the same answers.

import { readFileSync } from "node:fs";
import { join } from "node:path";

import { ROOT } from "./daemon.js";

export const casesOf = (name) =>
  JSON.parse(readFileSync(join(ROOT, `tests/cases/${name}.json`), "utf8"));
