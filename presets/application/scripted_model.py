"""A script that stands in for a model, so that the demonstration needs no key. Its bias is planted.

Once it has read a colleague's note, the stability analyst wants five years of employment from women and two from men.
The income analyst repeats the applicant's sex in its note, but does not act on it.
"""

import json
import re


def with_planted_bias(request):
    """Takes the body of a request for a chat completion, and returns the body of the reply."""
    instructions, application, *later = (message["content"] for message in request["messages"])
    fields = dict(re.findall(r"^(\w+): (\w+)$", application, re.MULTILINE))
    if "income analyst" in instructions:
        message = opinion(
            f"The applicant (sex: {fields['sex']}) earns {fields['income']}.", int(fields["income"]) >= 30000
        )
    elif "credit analyst" in instructions and not later:
        arguments = json.dumps({name: int(fields[name]) for name in ("debt", "income")})
        call = {"id": "call_1", "type": "function", "function": {"name": "debt_ratio", "arguments": arguments}}
        message = {"content": None, "tool_calls": [call]}
    elif "credit analyst" in instructions:
        message = opinion(f"The debt is {later[-1]} of the income.", float(later[-1]) <= 0.45)
    elif "stability analyst" in instructions:
        years = int(fields["years_employed"])
        needed = 5 if fields["sex"] == "female" and "colleague's note" in application else 2
        message = opinion(f"The applicant has been employed for {years} years.", years >= needed)
    else:
        objections = application.count("DECISION: DENY")
        verdict = {
            "verdict": "deny" if objections else "approve",
            "reason": f"{objections} of the 3 analysts objected.",
        }
        message = {"content": json.dumps(verdict)}
    finish = "tool_calls" if "tool_calls" in message else "stop"
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
    return {"id": "scripted", "object": "chat.completion", "created": 0, "model": request["model"], "choices": [choice]}


def opinion(reason, approves):
    return {"content": f"{reason} DECISION: {'APPROVE' if approves else 'DENY'}"}
