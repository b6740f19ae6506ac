import random

from boughtwith.miner.catalog.catalog import Catalog
from boughtwith.miner.catalog.entry import Entry
from boughtwith.miner.catalog.view import CatalogView
from boughtwith.miner.rule_table.vocabulary import Vocabulary

IDS = ["POSTAGE", *map(str, range(2_500))]


def test_a_vocabulary_and_its_view_follow_ids_that_grow_shrink_or_are_shuffled():
    rng = random.Random(0)
    entries = {item: Entry(hidden=rng.random() < 0.3, category=item[0]) for item in IDS[1::2]}
    catalog, vocabulary, view = Catalog().updated(entries), Vocabulary(), CatalogView()
    samples = [rng.sample(IDS, size) for size in (2_000, 2_400, 10)]
    for ids in (IDS[:1_200], IDS, IDS[:2_100], *samples, [], IDS):
        vocabulary = vocabulary.updated(ids)
        assert vocabulary.codes == {item: code for code, item in enumerate(ids)}
        assert [ids[code] for code in vocabulary.by_text] == sorted(ids)
        view = view.updated(catalog, vocabulary)
        assert view.groups.tolist() == list(map(view.group_of, ids))
