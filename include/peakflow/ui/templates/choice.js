// Keeps the chosen run and task group in Airflow's address, so that a reload or a link finds them.
const choice = document.querySelector("nav form");
const address = new URL(parent.location.href);
const here = new URL(location.href);
const lists = [...choice.querySelectorAll("select")];

const lost = lists.filter(({ name }) => address.searchParams.has(name) && !here.searchParams.has(name));
if (lost.length) {
  for (const { name } of lost) here.searchParams.set(name, address.searchParams.get(name));
  location.replace(here);
}

choice.addEventListener("change", () => {
  for (const { name, value } of lists) {
    address.searchParams.set(name, value);
    here.searchParams.set(name, value);
  }
  parent.history.replaceState(parent.history.state, "", address);
  location.replace(here);
});
