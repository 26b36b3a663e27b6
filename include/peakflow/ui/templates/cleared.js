// A run that is cleared starts again, so a page that shows its failure reloads when that is gone.
const PAUSE = 3000; // milliseconds

for (const { dataset } of document.querySelectorAll("[data-ask]")) {
  setInterval(async () => {
    const response = document.hidden ? null : await fetch(dataset.ask).catch(() => null);
    if (response?.ok && (await response.text()) !== dataset.task) location.reload();
  }, PAUSE);
}
