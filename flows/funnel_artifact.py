"""The funnel, as a chart on a flow run's page in the Prefect UI."""

import base64
from typing import Any

from prefect.artifacts import create_image_artifact

from curator_core.insight.charts import draw_funnel


def publish_funnel(summary: dict[str, Any]) -> None:
    """The picture travels inside its URL, so the browser fetches nothing. It holds step labels and counts only."""
    picture = base64.b64encode(draw_funnel(summary).encode()).decode()
    create_image_artifact(f"data:image/svg+xml;base64,{picture}", "funnel", "Documents through each step")
