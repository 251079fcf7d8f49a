"""A letter may word its row freely, but a figure that is given as another column's is flagged."""

import pytest

from approvals import testing
from approvals.testing import script_claude

# For each table of one row, sentences that are true of it, and sentences with the wrong cell.
CASES = {
    "invoice,customer,email,amount,late_fee,days_overdue,issued,due\n"
    '10001,Acme,ap@acme.test,"$1,200.50",$35.00,21,2026-10-30,2026-11-30': (
        """Dear Acme,
        Invoice 10001 for $1,200.50 is now 21 days overdue.
        Our records show that your invoice of $1,200.50 was due on November 30.
        Please pay $1,200.50 at your earliest convenience.
        A late fee of $35.00 has been added.
        The late fee on this amount is $35.
        Please pay the amount of $1,200.50 plus the $35.00 late fee.
        The outstanding balance is $1,200.50, and a $35 surcharge now applies.
        We would be grateful if you could settle the $1,200.50 this week.
        Please also pay the late fee of $35.
        Amount due: $1,200.50
        You can pay the $1,200.50 in the same way as before.
        If payment does not reach us, a flat fee of $35 will be charged.
        There is no need to reply if you have already paid the $1,200.50.
        Best regards,
        發票 10001 的金額為 $1,200.50，已逾期 21 天。
        請儘快支付 $1,200.50，另有滯納金 $35。
        Merci de régler $1,200.50.""",
        """Your late fee is $1,200.50.
        The amount of your invoice is $35.00.
        Please pay $35.
        The amount is $35 and the late fee is $1,200.50.
        Your invoice is 35 days overdue.
        Invoice 10001 was due on October 30.
        發票金額為 $35。""",
    ),
    "name,email,order_no,qty,total,paid,balance\nAnn Lee,ann@lee.test,4471,3,880,200,680": (
        """Hi Ann, thank you for your payment of 200.
        Your order 4471 came to a total of 880, of which you have paid 200.
        Please pay 680 to complete your order.
        That leaves 680 to pay.
        You have paid 200 of the 880 total, leaving a balance of 680.
        You still owe a total of 680 for your 3 items.
        Once we receive the remaining 680, we will ship your order.
        We look forward to your payment of 680.
        您已支付 200，請再支付 680。""",
        """Please pay 880.
        Please pay 200.
        You have paid 680.
        Your balance is 200.
        You have paid 680, leaving a balance of 200.
        Your order came to a total of 680.
        您的餘額為 880。""",
    ),
    "姓名,信箱,學費,已繳,未繳,出席次數\n周雅婷,chou@school.test,12800元,5000元,7800元,14": (
        """周雅婷同學您好：
        本期學費共 12,800 元，您已繳 5,000 元，尚有 7,800 元未繳。
        麻煩您於本週內繳清 7,800 元。
        提醒您，學費尚欠 7,800 元。
        感謝您本期出席 14 次。
        我們已收到您繳納的學費 5,000 元。""",
        """您已繳 7,800 元。
        您還有 5,000 元未繳。
        本期學費共 7,800 元。
        請繳納 12,800 元。""",
    ),
}


@pytest.mark.parametrize("table", CASES, ids=["invoice", "order", "tuition"])
def test_the_wrong_cell_of_the_right_row_is_flagged_and_ordinary_letters_are_not(add_source, table):
    add_source("people.csv", table)
    terms = {"sql": "SELECT * FROM people", "subject": "Hello", "instructions": "Write a polite reminder."}
    terms["address_column"] = "email" if "email" in table else "信箱"

    def doubts(text):
        with script_claude(*[{"text": text}] * 2):
            return testing.run("write_to_each_row", terms).actions[0].current.grounds.get("warnings")

    true, false = ([line.strip() for line in each.splitlines()] for each in CASES[table])
    assert not doubts("\n".join(true))
    assert [text for text in false if not doubts(text)] == []
