const form = document.querySelector("#naming form");
const status = document.querySelector("#naming [role=status]");

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const pin = Object.fromEntries(new FormData(form));
  if (event.submitter.name === "unpin") pin.name = null;
  status.textContent = "Saving…";
  try {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch("name", { method: "PUT", headers, body: JSON.stringify(pin) });
    if (response.ok) return location.reload();
    if (response.headers.get("Content-Type")?.startsWith("text/plain")) throw new Error(await response.text());
    throw new Error([401, 403].includes(response.status) ? "Your login has expired." : `Airflow answered ${response.status}.`);
  } catch (error) {
    status.textContent = `Nothing was saved. ${error.message}`;
  }
});
