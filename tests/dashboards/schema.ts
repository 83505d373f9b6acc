// The shape of a shipped dashboard, put together from the types that Grafana publishes.

import type * as Grafana from "@grafana/schema";
import type * as BarGauge from "@grafana/schema/dist/esm/raw/composable/bargauge/panelcfg/x/BarGaugePanelCfg_types.gen";
import type * as Heatmap from "@grafana/schema/dist/esm/raw/composable/heatmap/panelcfg/x/HeatmapPanelCfg_types.gen";
import type * as Stat from "@grafana/schema/dist/esm/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen";
import type * as Timeline from "@grafana/schema/dist/esm/raw/composable/statetimeline/panelcfg/x/StateTimelinePanelCfg_types.gen";
import type * as TimeSeries from "@grafana/schema/dist/esm/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen";

/** JSON has no enums, only their values. */
type Json<T> = T extends string ? `${T}` : T extends object ? { [K in keyof T]: Json<T[K]> } : T;

/** Grafana fills in the panel options that a file leaves out. */
type Sparse<T> = T extends object ? { [K in keyof T]?: Sparse<T[K]> } : T;

type Panel<Type, Options, Custom = never> = Omit<Grafana.Panel, "type" | "options" | "fieldConfig"> & {
  type: Type;
  options: Sparse<Options>;
  fieldConfig: Omit<Grafana.FieldConfigSource, "defaults"> & {
    defaults: Omit<Grafana.FieldConfig, "custom"> & { custom?: Custom };
  };
};

export type Dashboard = Json<
  Omit<Grafana.Dashboard, "panels"> & {
    panels: (
      | Grafana.RowPanel
      | Panel<"bargauge", BarGauge.Options>
      | Panel<"heatmap", Heatmap.Options>
      | Panel<"stat", Stat.Options>
      | Panel<"state-timeline", Timeline.Options, Timeline.FieldConfig>
      | Panel<"timeseries", TimeSeries.Options, TimeSeries.FieldConfig>
    )[];
  }
>;
