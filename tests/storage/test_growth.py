"""A hierarchy that gains products, under stacks and indexes that were made before."""

import pytest

import nearkin as nk

TREE = {"metric": "hierarchy", "tree": "food"}


@pytest.fixture
def shop(db, sql):
    sql("CREATE TABLE product (sku TEXT, kind TEXT); INSERT INTO product VALUES ('feta', 'Cheese'), ('fig', 'Fruit')")
    db.hierarchy_from_tables("food", "product", "sku", ["kind"])

    def restock(script="INSERT INTO product VALUES ('brie', 'Cheese'), ('ale', 'Beer')"):
        sql(script)
        return db.update_hierarchy("food")

    return restock


def test_a_pinned_stack_moves_to_the_newer_tree(db, shop):
    db.save_stack("s", nk.Stack({"basket": nk.metric("emd", ground=TREE), "sku": TREE}))
    assert (db.update_hierarchy("food"), db.update_stack("s")) == (1, 1)
    assert (shop(), db.update_stack("s")) == (2, 2)
    assert [change.setting for change in db.diff_stacks("s")] == ["basket.ground", "sku.tree"]
    rows = {"sku": ["feta", "brie"], "basket": [None, None]}
    assert db.load_stack("s").fit(rows, db=db).similarity(0, 1) == 0.5
    with pytest.raises(nk.NearkinError, match="Unknown node 'brie'"):
        db.load_stack("s@1").fit(rows, db=db)
    db.save_hierarchy("food", [["a"]])
    with pytest.raises(nk.NearkinError, match="Import it again"):
        db.update_hierarchy("food")


def test_a_live_index_takes_new_leaves_and_keeps_its_scores(db, shop):
    db.save_stack("s", nk.Stack({"sku": TREE, "basket": nk.metric("emd", ground=TREE, scale=0.5)}))
    index = db.load_stack("s").fit({"sku": ["feta", "fig"] * 10, "basket": [["feta"], ["fig"]] * 10}, db=db)
    before = index.matrix()
    db.save_index("lot", index)
    shop("DELETE FROM product WHERE sku = 'fig'; INSERT INTO product VALUES ('brie', 'Cheese'), ('ale', 'Beer')")
    db.update_index(index)
    db.save_index("lot", index.add([{"sku": "brie", "basket": ["brie"]}]))
    db.save_index("lot", db.load_index("lot"))
    for each in (index, db.load_index("lot")):
        assert (each.matrix()[:20, :20] == before).all()
        assert (each.similarity(20, 0), each.similarity({"sku": "ale"}, 20)) == (0.5, 0)
        assert each.stack.to_dict()["fields"]["sku"]["tree"] == "food@2"


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ([["Fruit", "feta"], ["Fruit", "fig"]], "'cheese > feta' has moved to 'fruit > feta'"),
        ([["Cheese", "feta"], ["Deli", "feta"]], "is now also at 'deli > feta'"),
        ([["Cheese", "feta"], ["Cheese", "Blue", "stilton"]], "from 2 levels to 3"),
    ],
)
def test_a_tree_that_would_change_old_scores_is_refused(db, shop, paths, message):
    index = nk.Stack({"sku": TREE}).fit({"sku": ["feta", "fig"]}, db=db)
    db.save_hierarchy("food", paths)
    with pytest.raises(nk.NearkinError, match=f"{message}. Fit the table again"):
        db.update_index(index)
    assert index.similarity(0, 1) == 0


def test_an_unknown_key_is_a_gap_until_the_tree_has_it(db, shop, sql):
    lenient = TREE | {"unknown": "gap"}
    stack = nk.Stack({"sku": lenient, "basket": nk.metric("emd", ground=lenient, scale=0.25)}, on_gap=0.125)
    index = stack.fit({"sku": ["feta", "brie", "fig"], "basket": [["feta"], ["feta", "brie"], ["ale"]]}, db=db)
    assert index.compare([0, 0], [1, 2]).scores.tolist() == [(0.125 + 1) / 2, (0 + 0.125) / 2]
    sql("CREATE TABLE sale (who INTEGER, sku TEXT); INSERT INTO sale VALUES (1, 'feta'), (1, 'ale')")
    assert db.roll_up("sale", "who", "sku", hierarchy="food", unknown="gap").rows() == [
        (1, ["ale", "feta"], ["Cheese"])
    ]
    shop()
    db.update_index(index)
    assert index.compare([0, 0], [1, 2]).scores.tolist() == [(0.5 + 0.5) / 2, (0 + 0.2) / 2]
