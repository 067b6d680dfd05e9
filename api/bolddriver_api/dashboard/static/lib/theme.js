// Switches between the light and the dark theme. The system's choice holds until the person makes another.

const NAME = "bolddriver.theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (system.matches ? "dark" : "light");

function apply() {
  document.documentElement.dataset.theme = localStorage.getItem(NAME) ?? systemTheme();
  for (const plot of document.querySelectorAll("plot-area")) plot.redraw();
}

export function offerThemes(toggle) {
  toggle.onclick = () => {
    const other = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
    if (other === systemTheme()) localStorage.removeItem(NAME);
    else localStorage.setItem(NAME, other);
    apply();
  };
  system.onchange = apply;
  apply();
}
