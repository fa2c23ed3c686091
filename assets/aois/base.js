// Number formats for the AOI editor.
Object.assign(window.gazedash, {
  formatCount: (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`,
  formatPercent: (part, total) => `${((100 * part) / (total || 1)).toFixed(1)}%`,
});
