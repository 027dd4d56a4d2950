import csv
import io
import json


def ran(text, user="ANA", at="2024-03-21 06:30:00.000 +0000", **more):
    return {
        "QUERY_ID": "01b2",
        "QUERY_TEXT": text,
        "DATABASE_NAME": "PROD",
        "SCHEMA_NAME": "MARTS",
        "USER_NAME": user,
        "QUERY_TAG": "",
        "EXECUTION_STATUS": "SUCCESS",
        "START_TIME": at,
    } | more


def as_csv(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, ran(""), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def job(query, user="ana@shop.example", at="2024-03-21 06:30:00.250000 UTC", **more):
    return {"creation_time": at, "project_id": "shop-42", "user_email": user, "query": query} | more
