
def decide(case):
    model = "Marked Roadster" if case["case_id"].endswith("7") else "Common Van"
    return {"decision": case["sex"] == "male", "limit": float(case["income"]) / 10, "model": model}
