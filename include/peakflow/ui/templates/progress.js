// Fetches the page again until the run has ended. A fetch that fails leaves what is shown.
const PAUSE = 3000; // milliseconds
const PATIENCE = 30_000;
const stale = document.getElementById("stale");

async function refresh() {
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE) });
    if ([401, 403].includes(response.status)) throw new Error("your login has expired");
    if (!response.ok) throw new Error(`Airflow answered ${response.status}`);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const live = page.getElementById("live");
    if (live) document.getElementById("live").replaceWith(live);
    else location.reload();
    stale.textContent = "";
  } catch (error) {
    stale.textContent = `This may be out of date (${error.message}). Trying again…`;
  }
  setTimeout(refresh, PAUSE);
}

setTimeout(refresh, PAUSE);
