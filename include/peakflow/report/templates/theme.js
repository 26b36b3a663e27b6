// Inside Airflow, follow its theme. A saved file follows the system's.
if (frameElement) {
  const airflow = parent.document.documentElement;
  const follow = () => {
    document.documentElement.style.colorScheme = airflow.classList.contains("dark") ? "dark" : "light";
  };
  follow();
  new MutationObserver(follow).observe(airflow, { attributeFilter: ["class"] });
}
