// What the reader has done on this page, kept for Back and reload while the browser's tab lives.
const place = (() => {
  const key = `peakflow ${location.pathname} ${document.documentElement.dataset.place || location.search}`;
  try {
    const kept = JSON.parse(sessionStorage.getItem(key)) ?? {};
    // On the way out, once the page's own listeners have added theirs.
    addEventListener("load", () => addEventListener("pagehide", () => sessionStorage.setItem(key, JSON.stringify(kept))));
    return kept;
  } catch {
    return {}; // a mail program's preview may forbid storage
  }
})();
