// Keeps the tab's page in Airflow's own address, after the #, so that a reload or a link finds it.
if (frameElement) {
  const entry = new URL(frameElement.src);
  const pageOf = (url) => url.pathname.split("/").pop() + url.search;
  const wanted = parent.location.hash.slice(1);
  const isFirst = frameElement.dataset.entered !== entry.href;
  frameElement.dataset.entered = entry.href;

  if (isFirst && /^(tab|members)\?/.test(wanted) && wanted !== pageOf(location)) {
    location.replace(wanted);
  } else {
    const address = new URL(parent.location.href);
    address.hash = pageOf(location) === pageOf(entry) ? "" : pageOf(location);
    parent.history.replaceState(parent.history.state, "", address);
  }

  // The way back leads to the tab that was opened: the DAG's has a list of runs.
  addEventListener("DOMContentLoaded", () => {
    for (const link of document.querySelectorAll("a.back[href*='?']")) {
      const back = new URL(link.href);
      back.searchParams.set("run", back.searchParams.get("run_id"));
      back.searchParams.set("run_id", entry.searchParams.get("run_id"));
      link.href = back;
    }
  });
}
