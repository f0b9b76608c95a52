// The page that the test bundles: Grafana's flame graph, and nothing else of Grafana.

import { createDataFrame, createTheme } from "@grafana/data";
import { FlameGraph } from "@grafana/flamegraph";
import { createElement } from "react";
import { createRoot } from "react-dom/client";

const theme = createTheme({ colors: { mode: "light" } });

globalThis.draw = (fields) =>
  createRoot(globalThis.document.querySelector("main")).render(
    createElement(FlameGraph, {
      data: createDataFrame({ fields }),
      getTheme: () => theme,
      disableCollapsing: true,
    }),
  );
