// Keeps the frame's page in Airflow's own address, after the #, so that a reload or a link finds it.
if (frameElement) {
  const entry = new URL(frameElement.src);
  const folder = new URL(".", entry).href;
  const root = entry.pathname.endsWith("/tab") ? new URL("..", entry).href : folder;
  const here = location.origin + location.pathname + location.search;

  // Opens the page that Airflow's address names, and tells whether that is another one.
  function follow() {
    const wanted = URL.parse(parent.location.hash.slice(1), entry);
    const isOurs = wanted?.href.startsWith(root) && /\/(tab|members|results)$/.test(wanted.pathname);
    if (!isOurs || wanted.href === here) return false;
    location.replace(wanted);
    return true;
  }

  const isFirst = frameElement.dataset.entered !== entry.href;
  frameElement.dataset.entered = entry.href;
  if (!(isFirst && follow())) {
    const address = new URL(parent.location.href);
    const relative = here.startsWith(folder) ? here.slice(folder.length) : `../${here.slice(root.length)}`;
    address.hash = here === entry.href ? "" : relative;
    parent.history.replaceState(parent.history.state, "", address);
  }

  // An address that differs only after the # does not load Airflow again when it is pasted.
  parent.addEventListener("hashchange", follow);
  addEventListener("pagehide", () => parent.removeEventListener("hashchange", follow));
}
