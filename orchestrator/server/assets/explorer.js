// @ts-check
/// <reference lib="dom" />
/// <reference lib="dom.iterable" />

import { clamp, Graph, make, MARGIN, percent, short, unit } from "./graph.js";

/** @typedef {import("./graph.js").Series} Series */

/** A graph that can be zoomed, and whose chosen commit and range are kept in the page's address. */
export class Explorer extends Graph {
  /** @param {Series} series */
  constructor(series) {
    super(series);
    const query = new URLSearchParams(location.search);
    const place = (/** @type {string} */ name) =>
      this.places.get(query.get(name) ?? "");
    this.chosen = place("at") ?? this.last;
    this.details = make("div", { class: "details", "aria-live": "polite" });
    const reach = query.has("at") && !query.has("from") ? 100 : Infinity;
    this.frame(
      place("from") ?? this.chosen - reach,
      place("to") ?? this.chosen + reach,
    );
    this.svg.setAttribute("tabindex", "0");
    this.svg.setAttribute("role", "group");
    this.svg.setAttribute(
      "aria-label",
      `Graph of ${series.benchmark}; the arrow keys choose a commit`,
    );
    this.listen();
  }

  /** @type {(one: number, other: number) => void} */
  frame(one, other) {
    this.from = clamp(Math.round(Math.min(one, other)), 0, this.last);
    this.to = clamp(Math.round(Math.max(one, other)), 0, this.last);
    this.chosen = clamp(this.chosen, this.from, this.to);
  }

  /** @param {number} factor */
  zoom(factor) {
    const span = Math.max(4, (this.to - this.from) * factor);
    const from = clamp(this.chosen - span / 2, 0, this.last - span);
    this.frame(from, from + span);
    this.update();
  }

  /** @param {number} index */
  choose(index) {
    this.chosen = clamp(index, 0, this.last);
    const shift = Math.min(0, this.chosen - this.from) +
      Math.max(0, this.chosen - this.to);
    this.frame(this.from + shift, this.to + shift);
    this.update();
  }

  update() {
    const name = (/** @type {number} */ index) =>
      this.series.points[index].revision;
    const query = new URLSearchParams({
      at: name(this.chosen),
      from: name(this.from),
      to: name(this.to),
    });
    history.replaceState(null, "", `?${query}`);
    this.draw(true);
  }

  /**
   * @override
   * @param {boolean} isLarge
   */
  draw(isLarge) {
    super.draw(isLarge);
    this.point(this.chosen);
  }

  /** @param {number} index */
  point(index) {
    const [point, earlier] = [
      this.series.points[index],
      this.series.points[index - 1],
    ];
    const [x, y] = [this.x(index), this.y(point.value)];
    this.overlay.replaceChildren(
      make("svg:path", {
        class: "cursor",
        d: `M${x} ${MARGIN.top}V${this.height - MARGIN.bottom}`,
      }),
      make("svg:circle", { class: "cursor", cx: x, cy: y, r: 4 }),
    );
    const [divisor, name] = unit(Math.abs(point.value), this.series.event);
    const facts = [
      earlier?.value > 0 &&
      `${percent(point.value / earlier.value)} on the commit before`,
      point.runs > 1 && `median of ${point.runs} runs`,
      point.author,
      point.date?.slice(0, 16).replace("T", " "),
    ];
    const links = [
      make("a", { href: `/runs/${point.run}` }, [`Run ${point.run}`]),
    ];
    if (earlier) {
      const href = `/compare?baseline=${earlier.run}&candidate=${point.run}`;
      links.push(make("a", { href }, ["Compare with the commit before"]));
    }
    this.details.replaceChildren(
      make("p", {}, [
        make("strong", {}, [
          `${(point.value / divisor).toPrecision(4)} ${name}`,
        ]),
        " at ",
        make("code", { title: point.revision }, [short(point.revision)]),
        ` ${point.subject ?? ""}`,
      ]),
      make("p", { class: "faint" }, [facts.filter(Boolean).join(" · ")]),
      make("p", { class: "row" }, links),
    );
  }

  listen() {
    /** @type {number | undefined} */
    let start;
    this.svg.onpointerdown = (event) => {
      if (event.target instanceof Element && event.target.closest("a")) return;
      start = this.indexAt(event);
      this.svg.setPointerCapture(event.pointerId);
    };
    this.svg.onpointermove = (event) => {
      const index = this.indexAt(event);
      this.point(index);
      if (start !== undefined) {
        this.overlay.append(
          this.band(Math.min(start, index), Math.max(start, index)),
        );
      }
    };
    this.svg.onpointerup = (event) => {
      if (start === undefined) return;
      const index = this.indexAt(event);
      if (
        Math.abs(this.x(index) - this.x(start)) > 12 &&
        Math.abs(index - start) > 1
      ) this.frame(start, index);
      else this.chosen = index;
      start = undefined;
      this.update();
    };
    this.svg.onpointercancel = () => start = undefined;
    this.svg.onpointerleave = () => this.point(this.chosen);
    this.svg.onkeydown = (event) => {
      const step = event.shiftKey ? 10 : 1;
      /** @type {Record<string, () => void>} */
      const keys = {
        ArrowLeft: () => this.choose(this.chosen - step),
        ArrowRight: () => this.choose(this.chosen + step),
        Home: () => this.choose(0),
        End: () => this.choose(this.last),
        "+": () => this.zoom(0.5),
        "=": () => this.zoom(0.5),
        "-": () => this.zoom(2),
        "0": () => this.zoom(this.last + 1),
      };
      if (
        !(event.key in keys) || event.ctrlKey || event.metaKey || event.altKey
      ) return;
      event.preventDefault();
      keys[event.key]();
    };
  }

  tools() {
    const zooms = Object.entries({
      "Zoom in": 0.5,
      "Zoom out": 2,
      "All": this.last + 1,
    });
    const buttons = zooms.map(([label, factor]) => {
      const button = make("button", {}, [label]);
      button.onclick = () => this.zoom(factor);
      return button;
    });
    return make("div", { class: "row tools" }, [
      this.details,
      make("div", { class: "row" }, buttons),
    ]);
  }
}
