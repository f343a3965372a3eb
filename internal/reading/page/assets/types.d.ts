// What page.go puts in the element "data". Binary fields are base64; the Go types describe their layout.

type Unit = "text" | "path" | "count" | "bytes" | "time" | "bandwidth" | "rate" | "share";
/** A pair is a figure that is not exact, and the sign to put before it. */
type Cell = string | number | [number | null, string] | null;

interface Table {
  id: string;
  title: string;
  note: string;
  leftOut: number;
  routine: number[] | null;
  columns: { name: string; unit: Unit; view: string }[];
  rows: Cell[][];
}

interface Histogram {
  id: string;
  title: string;
  labels: string[];
  series: { name: string; counts: number[] }[];
}

interface Heat {
  labels: string[];
  grouped: boolean;
  columns: number;
  read: string;
  written: string;
  time: string;
  calls: string;
}

interface PlottedFile {
  path: string;
  counts: number[];
  late: boolean;
  accesses: string;
}

interface Mark {
  at: number;
  text: string;
  count: number;
}

interface Timeline {
  origin: number;
  seconds: number;
  read: number[];
  written: number[];
  pagedIn: number[];
  calls: number[][];
  gaps: number[][];
  heat: Heat;
  files: PlottedFile[];
  marks: Mark[];
}

interface Report {
  timeline: Timeline | null;
  histograms: Histogram[];
  tables: Table[];
}
