const form = document.querySelector("#correcting form");
const status = document.querySelector("#correcting [role=status]");

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const [route, value] = {
    pin: ["name", form.elements.name.value],
    unpin: ["name", null],
    hide: ["hidden", true],
    show: ["hidden", false],
  }[event.submitter.value];
  const body = JSON.stringify({ ...Object.fromEntries(new URLSearchParams(form.dataset.target)), [route]: value });
  status.textContent = "Saving…";
  try {
    const response = await fetch(route, { method: "PUT", headers: { "Content-Type": "application/json" }, body });
    if (response.ok) return location.reload();
    if (response.headers.get("Content-Type")?.startsWith("text/plain")) throw new Error(await response.text());
    throw new Error([401, 403].includes(response.status) ? "Your login has expired." : `Airflow answered ${response.status}.`);
  } catch (error) {
    status.textContent = `Nothing was saved. ${error.message}`;
  }
});
