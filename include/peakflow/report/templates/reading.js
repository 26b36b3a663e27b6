// Where the reader is: what is unfolded and scrolled to.
const folds = [...document.querySelectorAll("details")];
const scrollers = [document.scrollingElement, ...document.querySelectorAll(".scroll, .bare")];

function unfoldTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (!target) return;
  target.hidden = false;
  target.closest("details")?.setAttribute("open", "");
  target.querySelector("details")?.setAttribute("open", "");
  target.scrollIntoView({ block: "center" });
}

unfoldTarget();
addEventListener("hashchange", unfoldTarget);

place.unfolded?.forEach((isOpen, at) => folds[at]?.toggleAttribute("open", isOpen));
place.scrolled?.forEach((to, at) => scrollers[at]?.scrollTo(...to));
addEventListener("pagehide", () => {
  place.unfolded = folds.map((each) => each.open);
  place.scrolled = scrollers.map((each) => [each.scrollLeft, each.scrollTop]);
});
