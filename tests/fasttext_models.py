"""Tiny fastText models, trained in a moment on model-written sentences."""

import random

import fasttext

SENTENCES = {
    "en": "the weather is fine today and we are going to walk through the old town with our friends because they have "
    "never seen it and would like to learn about its history which is one of the things that people come here for",
    "de": "das Wetter ist heute schön und wir gehen mit unseren Freunden durch die alte Stadt weil sie noch nie hier "
    "waren und etwas über ihre Geschichte erfahren möchten für die viele Leute von weit her kommen",
    "fr": "il fait beau aujourd'hui et nous allons marcher dans la vieille ville avec nos amis parce qu'ils ne sont "
    "jamais venus ici et voudraient connaître son histoire qui attire beaucoup de monde chaque été",
    "ru": "сегодня хорошая погода и мы идём гулять по старому городу с нашими друзьями потому что они никогда здесь не "
    "были и хотят узнать его историю ради которой сюда приезжают люди",
    "zh": "今天 天气 很好 我们 和 朋友 一起 在 老城 散步 因为 他们 从来 没有 来过 这里 想要 了解 它的 历史",
}


def train(folder, names=None, quantize=None, **options):
    """The path of a model that tells the languages of SENTENCES apart. `names` gives them other labels."""
    generator, lines = random.Random(0), []
    for position, (language, sentence) in enumerate(SENTENCES.items()):
        label = (names or {}).get(language, language)
        for _ in range(200 if position > 1 else 400):
            lines.append(f"__label__{label} {' '.join(generator.choices(sentence.split(), k=8))}\n")
    generator.shuffle(lines)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "train.txt").write_text("".join(lines))
    settings = {"dim": 10, "minn": 2, "maxn": 4, "bucket": 5000, "lr": 1.0, "epoch": 5, "thread": 1, "verbose": 0}
    model = fasttext.train_supervised(str(folder / "train.txt"), **settings | options)
    if quantize:
        model.quantize(**quantize)
    path = folder / ("model.ftz" if quantize else "model.bin")
    model.save_model(str(path))
    return path
