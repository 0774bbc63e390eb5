// @ts-check
/// <reference lib="dom" />
/// <reference lib="dom.iterable" />

// Draws a series. Users' text only ever becomes text nodes, and the server decides what is a change.

/**
 * @typedef {{revision: string, date: ?string, author: ?string, subject: ?string,
 *   value: number, run: number, runs: number}} Point
 * @typedef {{good: string, bad: string, revision: string, ratio: ?number, worse: boolean,
 *   regression: ?number}} Change
 * @typedef {{id: number, benchmark: string, event: string, points: Point[], changes: Change[]}} Series
 */

export const MARGIN = { left: 62, right: 10, top: 18, bottom: 20 };

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
export function make(tag, attributes = {}, children = []) {
  const element = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4))
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    element.setAttribute(name, String(value));
  }
  element.append(...children);
  return element;
}

/** @param {string} revision */
export const short = (revision) =>
  /^[0-9a-f]{40,}$/.test(revision)
    ? revision.slice(0, 12)
    : revision.slice(0, 24);

/** @param {number} ratio */
export const percent = (ratio) =>
  `${ratio < 1 ? "" : "+"}${(100 * (ratio - 1)).toFixed(1)}%`;

/**
 * The divisor and name of the unit that suits values of this size.
 * @param {number} size
 * @param {string} event
 * @returns {[number, string]}
 */
export function unit(size, event) {
  const isBytes = event.endsWith("bytes");
  const usual = isBytes ? ["B", "KiB", "MiB", "GiB"] : ["", "k", "M", "G"];
  const names = event.endsWith("nanoseconds") ? ["ns", "µs", "ms", "s"] : usual;
  const step = isBytes ? 1024 : 1000;
  const power = Math.max(
    0,
    names.findLastIndex((_, power) => size >= step ** power),
  );
  return [step ** power, names[power]];
}

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

export class Graph {
  /** @param {Series} series */
  constructor(series) {
    this.series = series;
    this.places = new Map(
      series.points.map((point, index) => [point.revision, index]),
    );
    this.last = series.points.length - 1;
    this.from = 0;
    this.to = this.last;
    this.svg = make("svg:svg");
    /** What is drawn over the points. */
    this.overlay = make("svg:g");
    this.width = 0;
    this.height = 0;
    /** @type {(value: number) => number} */
    this.y = (value) => value;
  }

  /** @param {number} index */
  x(index) {
    const share = this.to > this.from
      ? (index - this.from) / (this.to - this.from)
      : 0.5;
    return MARGIN.left + share * (this.width - MARGIN.left - MARGIN.right);
  }

  /** @param {PointerEvent} event */
  indexAt(event) {
    const offset = event.clientX - this.svg.getBoundingClientRect().left -
      MARGIN.left;
    const share = clamp(
      offset / (this.width - MARGIN.left - MARGIN.right),
      0,
      1,
    );
    return this.from + Math.round(share * (this.to - this.from));
  }

  /** @type {(from: number, to: number) => Element} */
  band(from, to) {
    const [left, right] = [
      this.x(Math.max(from, this.from)),
      this.x(Math.min(to, this.to)),
    ];
    const height = this.height - MARGIN.top - MARGIN.bottom;
    return make("svg:rect", {
      class: "band",
      x: left,
      y: MARGIN.top,
      width: Math.max(2, right - left),
      height,
    });
  }

  /**
   * Sets the vertical scale, and gives its lines at round values.
   * @param {Point[]} shown
   */
  scale(shown) {
    const least = shown.reduce(
      (low, point) => Math.min(low, point.value),
      Infinity,
    );
    const most = shown.reduce(
      (high, point) => Math.max(high, point.value),
      -Infinity,
    );
    const size = Math.max(Math.abs(least), Math.abs(most));
    const padding = Math.max((most - least) * 0.08, size * 0.001) || 1;
    const [low, high] = [least - padding, most + padding];
    this.y = (value) =>
      MARGIN.top +
      (high - value) / (high - low) *
        (this.height - MARGIN.top - MARGIN.bottom);
    const [divisor, name] = unit(size, this.series.event);
    const rough = (high - low) / divisor / Math.max(4, this.height / 55);
    const power = Math.floor(Math.log10(rough));
    const step = 10 ** power *
      ([1, 2, 5].find((factor) => factor * 10 ** power >= rough) ?? 10);
    const lines = [];
    for (
      let tick = Math.ceil(low / divisor / step);
      tick * step * divisor <= high;
      tick++
    ) {
      const y = this.y(tick * step * divisor);
      const label = `${
        (tick * step).toFixed(clamp(-Math.floor(Math.log10(step)), 0, 8))
      } ${name}`;
      lines.push(
        make("svg:path", {
          class: "grid",
          d: `M${MARGIN.left} ${y}H${this.width - MARGIN.right}`,
        }),
        make(
          "svg:text",
          { x: MARGIN.left - 6, y: y + 4, "text-anchor": "end" },
          [label],
        ),
      );
    }
    return lines;
  }

  /** @param {boolean} areLinks */
  marks(areLinks) {
    let taken = -Infinity;
    return this.series.changes.flatMap((change) => {
      const at = this.places.get(change.revision);
      if (at === undefined || at <= this.from || at > this.to) return [];
      const parts = [
        this.band(
          this.places.get(change.good) ?? 0,
          this.places.get(change.bad) ?? this.last,
        ),
      ];
      const x = clamp(this.x(at - 0.5), 40, this.width - 40);
      // Labels that would overlap are left to the table, or to a closer look.
      if (x - taken > 80) {
        taken = x;
        const words = [
          change.regression && `#${change.regression}`,
          change.ratio && percent(change.ratio),
        ];
        const label = make("svg:text", { x, y: 12, "text-anchor": "middle" }, [
          words.filter(Boolean).join(" "),
        ]);
        const href = `/regressions/${change.regression}`;
        parts.push(
          areLinks && change.regression
            ? make("svg:a", { href }, [label])
            : label,
        );
      }
      return [
        make(
          "svg:g",
          { class: `mark ${change.worse ? "slower" : "faster"}` },
          parts,
        ),
      ];
    });
  }

  /** @param {boolean} isLarge */
  draw(isLarge) {
    ({ width: this.width, height: this.height } = this.svg
      .getBoundingClientRect());
    if (this.height <= MARGIN.top + MARGIN.bottom) return;
    const shown = this.series.points.slice(this.from, this.to + 1);
    const grid = this.scale(shown);
    const spots = shown.map((point, at) =>
      `${this.x(this.from + at).toFixed(1)} ${this.y(point.value).toFixed(1)}`
    );
    const hasDots = shown.length * 7 < this.width;
    const ends = [...new Set([this.from, this.to])].map((index, side) =>
      make("svg:text", {
        x: this.x(index),
        y: this.height - 5,
        "text-anchor": side ? "end" : "start",
      }, [
        short(this.series.points[index].revision),
      ])
    );
    this.svg.replaceChildren(
      ...grid,
      ...ends,
      ...this.marks(isLarge),
      make("svg:path", { class: "line", d: `M${spots.join("L")}` }),
      make("svg:path", {
        class: "dots",
        d: hasDots ? spots.map((spot) => `M${spot}h0`).join("") : "",
      }),
      this.overlay,
    );
  }
}
