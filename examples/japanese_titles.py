"""Pulls titles out of unsegmented Japanese sentences with the tagger's character mode.

    python examples/japanese_titles.py

The sentences are model-written. Each frame is filled with several titles for training, and neither
the sentences nor the titles that are tagged at the end occur there.
"""

import random

from arcwise.models import Tagger

TITLES = [
    "七人の侍",
    "東京物語",
    "となりのトトロ",
    "千と千尋の神隠し",
    "吾輩は猫である",
    "銀河鉄道の夜",
    "雪国",
    "羅生門",
    "走れメロス",
    "ノルウェイの森",
    "人間失格",
    "風の谷のナウシカ",
    "ドラえもん",
    "サザエさん",
    "鉄腕アトム",
    "源氏物語",
    "金閣寺",
    "砂の女",
    "魔女の宅急便",
    "時をかける少女",
    "進撃の巨人",
    "ワンピース",
    "火の鳥",
    "注文の多い料理店",
    "坊っちゃん",
    "細雪",
    "海辺のカフカ",
    "万引き家族",
    "紅の豚",
    "男はつらいよ",
    "名探偵コナン",
    "鋼の錬金術師",
    "ゴジラ",
    "舟を編む",
    "白い巨塔",
    "北の国から",
    "耳をすませば",
    "二十四の瞳",
    "伊豆の踊子",
    "秒速5センチメートル",
]

FRAMES = [
    "昨日{}を見ました。",
    "週末に家族で{}を観た。",
    "母は毎晩{}を読んでいる。",
    "映画{}が来月公開される。",
    "小説{}を図書館で借りた。",
    "私の好きな作品は{}です。",
    "{}の最終回は本当に泣けた。",
    "友達に{}を勧められた。",
    "今夜テレビで{}が放送される。",
    "{}という本を知っていますか。",
    "弟は{}を三回も見た。",
    "アニメ{}の主題歌が好きだ。",
    "先生が授業で{}を紹介した。",
    "やっと{}を読み終えた。",
    "{}の続編が決まったらしい。",
    "ドラマ{}に出ていた俳優です。",
    "電車の中で{}を読んだ。",
    "父は{}の大ファンだ。",
    "久しぶりに{}が見たくなった。",
    "今日は雨が降っています。",
    "駅の近くで友達に会った。",
    "明日の会議は十時からです。",
    "週末に公園で写真を撮った。",
    "母は毎朝コーヒーを飲む。",
    "弟は来月東京へ行く。",
]

NEW = [
    "昨日家族で天空の城ラピュタを見た。",
    "友達は毎晩こころを読んでいる。",
    "映画もののけ姫が今夜放送される。",
    "鬼滅の刃の主題歌は本当に泣けた。",
    "明日は駅で先生に会う。",
]


def main() -> None:
    texts, spans, chance = [], [], random.Random(0)
    for frame in FRAMES:
        start = frame.find("{}")
        for title in chance.sample(TITLES, 12):
            texts.append(frame.format(title))
            spans.append([(start, start + len(title), "TITLE")] if start >= 0 else [])

    tagger = Tagger(characters=True).fit(texts, spans)
    for text, found in zip(NEW, tagger.predict_spans(NEW), strict=True):
        print(text, [text[span.start : span.end] for span in found])


if __name__ == "__main__":
    main()
