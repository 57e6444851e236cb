"""Write docs/demo.svg from the demo's screen: python -m docs.make_screenshot"""

import asyncio
import re
import tempfile
from pathlib import Path

from hsadjudicate.project.project import Project
from hsadjudicate.tui.app import LabellingApp
from hsadjudicate.tui.settings import Settings


async def screenshot(project: Project) -> str:
    app = LabellingApp(project.review(adjudicator="ann1"), Settings())
    async with app.run_test(size=(132, 34)) as pilot:
        await pilot.press("1", "3", "3")
        while not app.main.figures.slow.intervals:
            await pilot.pause(0.1)
        await pilot.pause()
        svg = app.export_screenshot(title="hsadjudicate demo")
    return re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)  # Viewing it fetches nothing.


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Project.demo(Path(folder, "demo.db")) as demo:
        Path(__file__).with_name("demo.svg").write_text(asyncio.run(screenshot(demo)), "utf-8")
