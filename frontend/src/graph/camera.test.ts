import { expect, test } from "vitest";
import { type Camera, cutOff, follow, frame, LEAST_ZOOM } from "./camera";
import type { Box } from "./layout";

const VIEW = { width: 1000, height: 400 };
const strip = (width: number) => ({ x: width / 2, y: 20, width, height: 40 });
const card = (x: number) => ({ x, y: 20, width: 100, height: 40 });
const sees = ({ zoom, pan }: Camera, { x, width }: Box) =>
  (x - width / 2) * zoom + pan.x >= 0 && (x + width / 2) * zoom + pan.x <= VIEW.width;

test("a picture that can be read whole is shown whole", () => {
  expect(sees(frame(strip(1200), card(1150), VIEW), strip(1200))).toBe(true);
});

test("a larger one is drawn at full size and shows the selected hop", () => {
  const camera = frame(strip(9000), card(8950), VIEW);
  expect(camera.zoom).toBe(1);
  expect(sees(camera, card(8950))).toBe(true);
});

test("stepping moves the camera only when the hop is out of view", () => {
  const camera = frame(strip(9000), card(8950), VIEW);
  expect(follow(camera, strip(9000), card(8500), VIEW)).toEqual(camera);
  expect(sees(follow(camera, strip(9000), card(3000), VIEW), card(3000))).toBe(true);
});

test("cards out of view are counted until all are shown", () => {
  const cards = [card(50), card(1500), card(2950)];
  expect(cutOff(cards, frame(strip(3000), card(1500), VIEW), VIEW)).toEqual(["left", "right"]);
  expect(cutOff(cards, frame(strip(3000), card(1500), VIEW, LEAST_ZOOM), VIEW)).toEqual([]);
});
