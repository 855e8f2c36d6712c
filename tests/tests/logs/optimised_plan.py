"""The filter columns and equi-joins in Spark's optimised plan, read from its JSON form."""

import itertools
import json

SCANS = itertools.count()


def tree(flat):
    """Spark lists a tree's nodes parent first, each with its number of children."""
    nodes = iter(flat)

    def take():
        node = next(nodes)
        node["kind"] = node["class"].rsplit(".", 1)[-1]
        node["children"] = [take() for _ in range(node["num-children"])]
        return node

    return take()


def walk(node):
    yield node
    for child in node["children"]:
        yield from walk(child)


def conjuncts(expr):
    if expr["kind"] != "And":
        return [expr]
    return [part for child in expr["children"] for part in conjuncts(child)]


def origins(expr, scope):
    """The base columns whose values an expression passes on."""
    if expr["kind"] in ("Alias", "Cast"):
        return origins(expr["children"][0], scope)
    is_column = expr["kind"] == "AttributeReference"
    return scope.get(expr["exprId"]["id"], set()) if is_column else set()


def outputs(node, filters, joins):
    """Each output's id and base columns, in order."""
    inputs = [outputs(child, filters, joins) for child in node["children"]]
    scope = {key: columns for listed in inputs for key, columns in listed}
    listed = node.get("projectList") or node.get("aggregateExpressions") or node.get("output")
    items = [tree(item) for item in listed or []]
    condition = conjuncts(tree(node["condition"])) if node.get("condition") else []
    for part in (part for expr in items + condition for part in walk(expr)):
        if part["kind"] == "ScalarSubquery":
            outputs(tree(part["plan"]), filters, joins)
    for part in condition:
        # NOT IN is an anti join on `a = b OR isnull(a = b)`.
        if part["kind"] == "Or" and [c["kind"] for c in part["children"]] == [
            "EqualTo",
            "IsNull",
        ]:
            part = part["children"][0] if node["kind"] == "Join" else part
        if node["kind"] == "Join" and part["kind"] in ("EqualTo", "EqualNullSafe"):
            left, right = (origins(side, scope) for side in part["children"])
            joins.update((a, b) for a in left for b in right)
        elif (
            node["children"][0]["kind"] == "LogicalRelation"
            and node["kind"] == "Filter"
            and part["kind"] != "IsNotNull"
        ):
            filters.update(e["name"] for e in walk(part) if e["kind"] == "AttributeReference")
    if node["kind"] == "LogicalRelation":
        scan = next(SCANS)
        return [(item["exprId"]["id"], {f"{item['name']}#{scan}"}) for item in items]
    if node["kind"] == "Union":
        return [(same[0][0], set().union(*(c for _, c in same))) for same in zip(*inputs)]
    if items:
        return [(item["exprId"]["id"], origins(item, scope)) for item in items]
    keeps_left_only = any(word in str(node.get("joinType")) for word in ("Semi", "Anti", "Exist"))
    return inputs[0] if keeps_left_only else [pair for listed in inputs for pair in listed]


def read(spark, sql):
    filters, joins = set(), set()
    plan = spark.sql(sql)._jdf.queryExecution().optimizedPlan()
    outputs(tree(json.loads(plan.toJSON())), filters, joins)
    return [sorted(filters), sorted(joins)]
