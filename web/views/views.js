// The table of views. A new view is one module and one row here.

import { capturesView } from "./captures.js";
import { compareView } from "./compare.js";
import { fleetView } from "./fleet.js";
import { healthView } from "./health.js";
import { importsView } from "./imports.js";
import { memoryView } from "./memory.js";
import { momentsView } from "./moments.js";
import { profileView } from "./profile.js";
import { waitingView } from "./waiting.js";

/**
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {() => void} update Called at each change of state and each refresh, while it is shown.
 * @property {() => ("kind" | "filters" | "window")[]} controls Those of the query bar that it obeys.
 * @property {() => import("../app/download.js").Download | null} download
 */

/**
 * @typedef {object} ViewRow
 * @property {string} id As in the URL.
 * @property {string} title
 * @property {() => View} create Called once, when it is first shown.
 * @property {boolean} [alwaysLive] It refreshes by itself, with or without Live.
 * @property {boolean} [needsFleet] Its tab shows only where the daemon reads a fleet.
 */

/** @type {ViewRow[]} */
export const VIEWS = [
  { id: "profile", title: "Profile", create: profileView },
  { id: "waiting", title: "Waiting", create: waitingView },
  { id: "compare", title: "Compare", create: compareView },
  { id: "captures", title: "Captures", create: capturesView },
  { id: "moments", title: "Moments", create: momentsView },
  { id: "memory", title: "Memory", create: memoryView },
  { id: "health", title: "Health", create: healthView, alwaysLive: true },
  { id: "fleet", title: "Fleet", create: fleetView, needsFleet: true },
  { id: "imports", title: "Imports", create: importsView },
];
