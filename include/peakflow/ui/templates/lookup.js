const form = document.getElementById("lookup");
const answer = document.getElementById("answer");
const button = form.querySelector("button");

// Each cluster or story of this result opens to its own page.
function addressOf(which) {
  return new URL(`members?${form.dataset.address}&${new URLSearchParams(which)}`, form.action);
}

function link(part) {
  for (const each of part.querySelectorAll("[data-members]")) {
    const { members: cluster, by } = each.dataset;
    const href = addressOf(by ? { cluster, by } : { cluster });
    if (each.matches("a")) each.href = href;
    else each.replaceChildren(Object.assign(document.createElement("a"), { href, textContent: each.textContent.trim() }));
  }
}

async function lookUp() {
  answer.textContent = "Looking…";
  button.disabled = true;
  try {
    const response = await fetch(`${form.action}?${form.dataset.address}&${new URLSearchParams(new FormData(form))}`);
    if ([401, 403].includes(response.status)) throw new Error("your login has expired");
    if (!response.ok) throw new Error(`Airflow answered ${response.status}`);
    answer.innerHTML = await response.text(); // escaped by the server
    link(answer);
    place.asked = form.elements.text.value;
  } catch (error) {
    answer.textContent = `The lookup failed: ${error.message}. Reload the page and try again.`;
  } finally {
    button.disabled = false;
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  lookUp();
});
form.elements.text.addEventListener("input", () => delete place.asked);
if (place.asked) {
  form.elements.text.value = place.asked;
  lookUp();
}

link(document);
document.querySelector("#reasons table")?.after(Object.assign(document.createElement("a"), { href: addressOf({}), textContent: "List them" }));
