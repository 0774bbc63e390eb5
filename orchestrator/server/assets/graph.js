// @ts-check
/// <reference lib="dom" />
/// <reference lib="dom.iterable" />

// Shows a graph that the server draws, with its marks and the values under the pointer. Users' text
// only ever becomes text nodes.

/**
 * These are the types of `graph/mod.rs`.
 * @typedef {{revision: string, url: ?string, date: ?string, author: ?string, subject: ?string}} Column
 * @typedef {{column: number, y: number, text: string, run: number, runs: number,
 *   earlier_run: ?number, change: ?string}} Spot
 * @typedef {{from: number, to: number, class: string, label: string, detail: string,
 *   regression: ?number}} Mark
 * @typedef {{svg: string, left: number, right: number, top: number, bottom: number}} Picture
 * @typedef {{picture: Picture, columns: Column[], from: number, to: number, lines: Spot[][],
 *   marks: Mark[]}} Drawing
 */

/** The pixels that a mark's label needs. */
const LABEL_WIDTH = 80;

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

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** @param {Column} column */
export const commit = ({ revision }) =>
  make("code", { title: revision }, [
    revision.slice(0, /^[0-9a-f]{40,}$/.test(revision) ? 12 : 24),
  ]);

/** @param {Column} column */
export const byline = ({ author, date }) =>
  [author, date?.slice(0, 16).replace("T", " ")].filter(Boolean).join(" · ");

export class Graph {
  /**
   * @param {HTMLElement} holder
   * @param {HTMLElement | SVGElement} plot Holds the picture.
   */
  constructor(holder, plot) {
    this.holder = holder;
    this.plot = plot;
    this.cursor = make("svg:g", { class: "cursor" });
    this.tip = make("div", { class: "tip", hidden: "" });
    /** @type {Drawing} */
    this.drawing = {
      picture: { svg: "", left: 0, right: 0, top: 0, bottom: 0 },
      columns: [],
      from: 0,
      to: 0,
      lines: [],
      marks: [],
    };
    this.requests = 0;
    holder.replaceChildren(plot, this.tip);
    holder.addEventListener("pointermove", (event) => {
      if (event.target instanceof Node && plot.contains(event.target)) {
        this.hover(this.columnAt(event));
      }
    });
    plot.addEventListener("pointerleave", () => this.rest());
    new ResizeObserver(() => this.load()).observe(plot);
  }

  /** @returns {Record<string, string>} Which commits to draw. */
  view() {
    const { limit = "", at } = this.holder.dataset;
    return at ? { limit, at } : { limit };
  }

  async load() {
    const { width, height } = this.plot.getBoundingClientRect();
    if (width === 0) return;
    const query = new URLSearchParams({
      series: this.holder.dataset.series ?? "",
      width: width.toFixed(),
      height: height.toFixed(),
      ...this.view(),
    });
    const request = ++this.requests;
    this.holder.ariaBusy = "true";
    const answer = await fetch(`/graph?${query}`)
      .then((response) => response.json())
      .catch((error) => ({ error: error.message }));
    if (request !== this.requests) return;
    if (answer.error) {
      this.plot.textContent = `The graph cannot be shown: ${answer.error}`;
    } else {
      this.show(answer);
    }
    this.holder.ariaBusy = "false";
  }

  /** @param {Drawing} drawing */
  show(drawing) {
    this.drawing = drawing;
    const svg = new DOMParser()
      .parseFromString(drawing.picture.svg, "image/svg+xml").documentElement;
    svg.prepend(...this.marks());
    svg.append(this.cursor);
    this.plot.replaceChildren(svg);
    this.rest();
  }

  /** @param {number} column */
  x(column) {
    const { from, to, picture: { left, right } } = this.drawing;
    return left +
      (right - left) * clamp((column - from) / (to - from || 1), 0, 1);
  }

  /** @param {PointerEvent} event */
  columnAt(event) {
    const { from, to, picture: { left, right } } = this.drawing;
    const offset = event.clientX - this.plot.getBoundingClientRect().left;
    const share = clamp((offset - left) / (right - left || 1), 0, 1);
    return from + Math.round(share * (to - from));
  }

  /** @type {(from: number, to: number) => Element} */
  band(from, to) {
    const { top, bottom } = this.drawing.picture;
    return make("svg:rect", {
      class: "band",
      x: this.x(from),
      y: top,
      width: Math.max(2, this.x(to) - this.x(from)),
      height: bottom - top,
    });
  }

  marks() {
    const { from, to, marks, picture: { top, bottom, right } } = this.drawing;
    let taken = -Infinity;
    const shown = marks.filter((mark) => mark.to > from && mark.from < to);
    return shown.map((mark) => {
      const middle = (this.x(mark.from) + this.x(mark.to)) / 2;
      const isBoundary = mark.class === "boundary";
      const parts = [
        isBoundary
          ? make("svg:path", { d: `M${middle} ${top}V${bottom}` })
          : this.band(mark.from, mark.to),
      ];
      const x = Math.min(
        isBoundary ? middle + LABEL_WIDTH / 2 : middle,
        right - LABEL_WIDTH / 3,
      );
      // A boundary's label is at the foot. Others that would overlap are left to a closer look.
      if (isBoundary || (mark.label && x - taken > LABEL_WIDTH)) {
        taken = isBoundary ? taken : x;
        const y = isBoundary ? bottom - 4 : top - 6;
        const label = make("svg:text", { x, y, "text-anchor": "middle" }, [
          mark.label,
        ]);
        const href = `/regressions/${mark.regression}`;
        const isLink = mark.regression && !this.holder.dataset.href;
        parts.push(isLink ? make("svg:a", { href }, [label]) : label);
      }
      return make("svg:g", { class: `mark ${mark.class}` }, parts);
    });
  }

  /**
   * Each series that has a point in this column, with its place in the legend.
   * @param {number} column
   */
  spots(column) {
    return this.drawing.lines.flatMap((line, index) => {
      const spot = line.find((spot) => spot.column === column);
      return spot ? [{ ...spot, colour: `c${index}` }] : [];
    });
  }

  /**
   * A line for each series' value, and for each boundary just before the column.
   * @param {number} column
   */
  values(column) {
    const values = this.spots(column).map((spot) =>
      make("p", {}, [
        make("span", { class: spot.colour, "aria-hidden": "true" }, ["● "]),
        make("strong", {}, [spot.text]),
        spot.change ? ` ${spot.change}` : "",
        spot.runs > 1 ? `, over ${spot.runs} runs` : "",
      ])
    );
    const boundaries = this.drawing.marks
      .filter((mark) => mark.detail && mark.to === column)
      .map((mark) => make("p", { class: "boundary" }, [mark.detail]));
    return [...values, ...boundaries];
  }

  /** @param {number} column */
  point(column) {
    const { top, bottom } = this.drawing.picture;
    const x = this.x(column);
    this.cursor.replaceChildren(
      make("svg:path", { d: `M${x} ${top}V${bottom}` }),
      ...this.spots(column).map((spot) =>
        make("svg:circle", { class: spot.colour, cx: x, cy: spot.y, r: 3.5 })
      ),
    );
  }

  /** @param {number} index */
  hover(index) {
    const column = this.drawing.columns[index];
    if (!column) return;
    this.point(index);
    this.tip.replaceChildren(
      make("p", {}, [commit(column), ` ${column.subject ?? ""}`]),
      make("p", { class: "faint" }, [byline(column)]),
      ...this.values(index),
    );
    const x = this.x(index);
    const isLeft = x < this.holder.clientWidth / 2;
    this.tip.style.left = isLeft ? `${x + 10}px` : "";
    this.tip.style.right = isLeft
      ? ""
      : `${this.holder.clientWidth - x + 10}px`;
    this.tip.removeAttribute("hidden");
  }

  /** Shows the graph as it is with no pointer over it. */
  rest() {
    this.cursor.replaceChildren();
    this.tip.setAttribute("hidden", "");
  }
}
