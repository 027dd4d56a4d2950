import cytoscape, { type Core } from "cytoscape";
import { type Camera, cutOff, follow, frame, LEAST_ZOOM, READABLE_ZOOM } from "./camera";
import { elements } from "./elements";
import { type Box, bounds, type Layout } from "./layout";
import { photograph } from "./photograph";
import { stylesheet } from "./stylesheet";
import type { Drawing } from "./useLayout";

const GLIDE_MS = 140;

/** Owns cytoscape.js: the edges, the camera, and a layer for the cards that moves with it. */
export class Stage {
  readonly cards = document.createElement("div");
  /** How many cards are not wholly in view. */
  hidden = 0;
  private readonly listeners = new Set<() => void>();
  private readonly cy: Core;
  private readonly sizeWatcher = new ResizeObserver(() => this.resized());
  private layout?: Layout;
  private focus?: Box;
  private destination?: Camera;
  /** Once the reader has moved the camera, it only follows the selection. */
  private steered = false;

  constructor(container: HTMLElement, onTap: (id: string) => void) {
    this.cy = cytoscape({
      container,
      style: stylesheet(),
      minZoom: LEAST_ZOOM,
      maxZoom: 2,
      autoungrabify: true,
      autounselectify: true,
      boxSelectionEnabled: false,
    });
    // Inside the container, so that drags and the wheel over a card reach cytoscape.js.
    this.cards.className = "cards";
    container.append(this.cards);
    this.cy.on("tap", "node", ({ target }) => onTap(target.id()));
    this.cy.on("dragpan scrollzoom pinchzoom", () => {
      this.steered = true;
    });
    this.cy.on("viewport", () => {
      const { x, y } = this.cy.pan();
      this.cards.style.transform = `translate(${x}px, ${y}px) scale(${this.cy.zoom()})`;
      this.noteWhatIsHidden();
    });
    this.sizeWatcher.observe(container);
  }

  show(drawing: Drawing, selected: string, stressed: Set<string>) {
    const [first, changed] = [!this.layout, drawing.layout !== this.layout];
    const focus = drawing.layout.boxes.get(selected) ?? this.focus;
    const moved = changed || focus !== this.focus;
    this.layout = drawing.layout;
    this.focus = focus;
    this.cy.batch(() => {
      if (changed) {
        this.cy.elements().remove();
        this.cy.add(elements(drawing));
      }
      for (const edge of this.cy.edges()) edge.toggleClass("stressed", stressed.has(edge.id()));
    });
    if (moved) this.aim(changed && !this.steered, !first);
  }

  fit() {
    this.steered = false;
    this.aim(true, true);
  }

  showAll() {
    this.steered = true;
    this.aim(true, true, LEAST_ZOOM);
  }

  readonly subscribe = (listener: () => void) => {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  };

  zoomBy(factor: number) {
    this.steered = true;
    this.cy.zoom({
      level: this.cy.zoom() * factor,
      renderedPosition: { x: this.cy.width() / 2, y: this.cy.height() / 2 },
    });
  }

  png(): Promise<Blob> {
    return photograph(this.cy, this.cards);
  }

  restyle() {
    this.cy.style(stylesheet());
  }

  destroy() {
    this.sizeWatcher.disconnect();
    this.cy.destroy();
  }

  private resized() {
    this.cy.resize();
    this.aim(!this.steered, false);
  }

  private aim(afresh: boolean, glide: boolean, least = READABLE_ZOOM) {
    const view = { width: this.cy.width(), height: this.cy.height() };
    if (!this.layout || !this.focus || view.width <= 0) return;

    const all = bounds(this.layout);
    const now =
      this.cy.animated() && this.destination
        ? this.destination
        : { zoom: this.cy.zoom(), pan: this.cy.pan() };
    const camera = afresh ? frame(all, this.focus, view, least) : follow(now, all, this.focus, view);
    this.destination = camera;
    this.cy.stop(true);
    if (glide && !matchMedia("(prefers-reduced-motion)").matches)
      this.cy.animate(camera, { duration: GLIDE_MS, easing: "ease-out" });
    else this.cy.viewport(camera);
    this.noteWhatIsHidden();
  }

  private noteWhatIsHidden() {
    const view = { width: this.cy.width(), height: this.cy.height() };
    const sides = cutOff(
      this.layout?.boxes.values() ?? [],
      { zoom: this.cy.zoom(), pan: this.cy.pan() },
      view,
    );
    this.cy.container()?.setAttribute("data-cut", [...new Set(sides)].join(" "));
    this.hidden = sides.length;
    for (const listener of this.listeners) listener();
  }
}
