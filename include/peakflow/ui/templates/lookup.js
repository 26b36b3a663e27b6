const form = document.getElementById("lookup");
const answer = document.getElementById("answer");
const button = form.querySelector("button");

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  answer.textContent = "Looking…";
  button.disabled = true;
  try {
    const response = await fetch(`lookup?${new URLSearchParams(new FormData(form))}`);
    if ([401, 403].includes(response.status)) throw new Error("your login has expired");
    if (!response.ok) throw new Error(`Airflow answered ${response.status}`);
    answer.innerHTML = await response.text(); // escaped by the server
  } catch (error) {
    answer.textContent = `The lookup failed: ${error.message}. Reload the page and try again.`;
  } finally {
    button.disabled = false;
  }
});

// Each cluster or story of this result opens to its members.
function linkTo(text, which = {}) {
  const place = { run_id: form.elements.run_id.value, group: form.elements.group.value };
  const query = new URLSearchParams({ ...place, ...which });
  return Object.assign(document.createElement("a"), { href: `members?${query}`, textContent: text });
}

for (const size of document.querySelectorAll("[data-members]")) {
  const { members: cluster, by } = size.dataset;
  size.replaceChildren(linkTo(size.textContent.trim(), by ? { cluster, by } : { cluster }));
}
document.querySelector("#reasons table")?.after(linkTo("List them"));
