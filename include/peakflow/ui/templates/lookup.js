const form = document.getElementById("lookup");
const answer = document.getElementById("answer");
const button = form.querySelector("button");

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  answer.textContent = "Looking…";
  button.disabled = true;
  try {
    const response = await fetch(`lookup?${new URLSearchParams(new FormData(form))}`);
    if (!response.ok) throw new Error(`Airflow answered ${response.status}`);
    answer.innerHTML = await response.text(); // escaped by the server
  } catch (error) {
    answer.textContent = `The lookup failed: ${error.message}. Reload the page and try again.`;
  } finally {
    button.disabled = false;
  }
});
