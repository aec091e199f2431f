"""From an archived run to text, pages and exports."""
