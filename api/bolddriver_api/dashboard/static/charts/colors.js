// The colours of the charts.
//
// Most are variables of the style sheet, so that they follow the theme. A canvas cannot read those, so they
// are turned into plain colours here.

export const SERIES = 8;
export const seriesColor = (position) => `var(--series-${position % SERIES})`;

/** Returns one of `total` colours that all differ. Past the usual ones, they are spread over the hues. */
export function distinctColor(position, total, first = 0) {
  if (total <= SERIES) return seriesColor(first + position);
  // Neighbours have similar hues, so they alternate in lightness.
  return `oklch(${position % 2 ? 0.74 : 0.58} 0.16 ${(300 - (300 * position) / (total - 1)).toFixed(1)})`;
}

/** Returns the plain value that a CSS colour has in the current theme, by trying it on an element. */
export function resolve(color) {
  const probe = document.querySelector("#toasts");
  probe.style.outlineColor = color;
  return getComputedStyle(probe).outlineColor;
}

export const channels = (color) =>
  resolve(color)
    .match(/[\d.]+/g)
    .slice(0, 3)
    .map(Number);

// These stops run from dark to light, so that their order survives colour blindness.
// `.ramp` in plots.css has the same ones.
const RAMP = [
  [38, 32, 110],
  [56, 88, 190],
  [42, 160, 176],
  [140, 208, 130],
  [252, 232, 140],
];

/** Returns the ramp's colour for a share between 0 and 1, as red, green and blue. */
export function ramp(share) {
  const position = Math.max(0, Math.min(1, share || 0)) * (RAMP.length - 1);
  const below = Math.min(Math.floor(position), RAMP.length - 2);
  return RAMP[below].map((low, channel) => low + (RAMP[below + 1][channel] - low) * (position - below));
}
