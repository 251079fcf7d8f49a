from playwright.sync_api import expect

from tests.support.browser import sign_in

FLOWS = """
    import time
    from workflows import Parallel, QuestionStep, Step, Workflow

    ticking = Step("tick", lambda s: time.sleep(0.4), then="tick", max_visits=500, on_exhausted="never")
    asking = [QuestionStep("amount", "How many?", validate=int), QuestionStep("sure", "Sure?", choices=["Yes", "No"])]
    flow = Workflow("busy", [Parallel(asking, [ticking, Step("never", print)])])
"""


def test_typing_focus_panels_and_scroll_survive_live_refreshes(stack, page):
    stack.write_workflows(FLOWS).start("web", "runs", "scheduler")
    sign_in(page, stack, "requester").set_viewport_size({"width": 1280, "height": 500})
    page.goto(f"{stack.url}/workflows/busy/")
    page.get_by_role("button", name="Start").click()
    page.get_by_text("About this run").click()
    box, rows = page.get_by_label("Your answer"), page.locator(".waterfall li")
    box.press_sequentially("many")
    box.press("ArrowLeft")
    page.evaluate("scrollTo(0, 120)")

    expect(rows.nth(rows.count() + 10)).to_be_attached()
    assert box.evaluate("box => [box.value, box.selectionStart, box === document.activeElement]") == ["many", 3, True]
    assert page.evaluate("[scrollY, document.getElementById('about').open]") == [120, True]

    box.press("Enter")
    expect(page.locator(".wait")).to_contain_text("not a whole number")
    box.fill("12")
    box.press("Enter")
    expect(page.locator(".wait")).to_contain_text("Sure?")
    rows.filter(has_text="amount").get_by_role("link").click()
    expect(page.locator("#attempt blockquote")).to_contain_text("12")
    expect(rows.nth(rows.count() + 2)).to_be_attached()
    expect(page.locator("#attempt h2")).to_have_text("amount")

    page.goto(stack.url)
    with page.expect_navigation():
        page.get_by_role("button", name="Yes").click()
    expect(page.get_by_text("Nothing needs your answer")).to_be_visible()

    page.locator("a.item", has_text="busy").click()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Cancel run").click()
    expect(page.locator("h1")).to_contain_text("Cancelled")
