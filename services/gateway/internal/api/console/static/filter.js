// The form that filters a list. Its address has points in time, and its fields show them in the reader's zone.

export function filterList() {
  const form = document.getElementById("filter");
  if (!(form instanceof HTMLFormElement)) return;
  const times = [...form.querySelectorAll("input")].filter(({ type }) => type === "datetime-local");
  for (const field of times) {
    const time = new Date(field.dataset.instant ?? "");
    if (field.dataset.instant) field.value = new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
  }
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const address = new URL(form.action);
    for (const field of form.elements) {
      if (!(field instanceof HTMLInputElement || field instanceof HTMLSelectElement)) continue;
      const value = field.type === "hidden" ? field.value : field.value.trim();
      if (value) address.searchParams.append(field.name, field.type === "datetime-local" ? (new Date(value).toJSON() ?? value) : value);
    }
    location.assign(address);
  });
}
