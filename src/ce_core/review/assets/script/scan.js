// The scan, with the word in view marked on it, and that word's crop.

import { $, centreIn, centreOn } from "./dom.js";

const ZOOMS = [1, 2.2, 4];
const CROP = { width: 640, height: 130, wordHeight: 44 }; // in pixels
let zoom = 0;

/** Resolves once the picture has its size. */
export async function showScan(page) {
  $("#sheet").hidden = !page.image;
  $("#scan p").textContent = page.absence ?? "";
  $("#scan").scrollTo(0, 0);
  if (!page.image) return;
  $("#scan img").src = page.image;
  await $("#scan img").decode().catch(() => {}); // another page was chosen meanwhile
}

/** Goes to the next zoom, around a point of the scan in fractions of its size; by default, around the mark. */
export function zoomScan(x, y) {
  zoom = (zoom + 1) % ZOOMS.length;
  $("#sheet").style.width = `${100 * ZOOMS[zoom]}%`;
  const { left, top, width, height } = $("#sheet").getBoundingClientRect();
  if (x !== undefined) centreOn($("#scan"), left + x * width, top + y * height);
  else if (!$("#mark").hidden) centreIn($("#scan"), $("#mark"));
}

export function markOnScan(page, box) {
  $("#mark").hidden = $("#crop").hidden = !(box && page.image);
  if ($("#mark").hidden) return;
  const [left, top, right, bottom] = box;
  $("#mark").style.inset = [top, 1 - right, 1 - bottom, left].map((share) => `${100 * share}%`).join(" ");
  centreIn($("#scan"), $("#mark"));
  drawCrop(box, page.turns);
}

/** The word upright and enlarged, among its neighbours. */
function drawCrop([left, top, right, bottom], turns) {
  const [image, canvas] = [$("#scan img"), Object.assign($("#crop"), { width: CROP.width, height: CROP.height })];
  const [width, height] = [(right - left) * image.naturalWidth, (bottom - top) * image.naturalHeight];
  const [along, across] = turns % 2 ? [height, width] : [width, height];
  const scale = Math.min(CROP.wordHeight / across, (0.9 * CROP.width) / along);
  const pen = canvas.getContext("2d");
  pen.translate(CROP.width / 2, CROP.height / 2);
  pen.rotate((-turns * Math.PI) / 2);
  pen.scale(scale, scale);
  pen.drawImage(image, (-(left + right) / 2) * image.naturalWidth, (-(top + bottom) / 2) * image.naturalHeight);
  Object.assign(pen, { strokeStyle: "#d67800", lineWidth: 2 / scale });
  pen.strokeRect(-width / 2 - 6 / scale, -height / 2 - 6 / scale, width + 12 / scale, height + 12 / scale);
}

$("#scan img").onclick = ({ offsetX, offsetY, target }) => zoomScan(offsetX / target.width, offsetY / target.height);
