"""What jieba's tags do not say about the words of Chinese headlines."""

# Words that unrelated headlines share every day.
EVERYDAY = """
回应 表示 宣布 发布 公布 通报 发声 发文 曝光 否认 确认 介入 调查 建议 提醒 发现 发生 出现 开始 正式
最新 官方 官宣 网友 网传 男子 女子 男孩 女孩 男生 女生 老人 孩子 妈妈 爸爸 女儿 儿子 家属 警方 专家
记者 粉丝 现场 现身 视频 直播 照片 事件 问题 原因 世界 全国 全球 国际 工作 真的 知道 觉得 喜欢 原来
看到 感觉 年轻人 工作室 第一次 有点 不能 不会 不要 造型 演技 新剧 消息 报道 新闻 快讯 组图
中国 我国 中方
"""

# Places that jieba tags as something else.
PLACES = """
保定 大同 长治 运城 包头 大连 营口 通化 合肥 烟台 日照 开封 周口 怀化 河源 清远 百色 海口 自贡 资阳
遵义 毕节 文山 大理 定日 宝鸡 天水 平凉 酒泉 银川 约旦 也门 刚果 马里 加纳 海地 欧盟
"""

# Numbers, dates, and the units that follow a number in a date or a magnitude.
NUMBER_OR_DATE = (
    "第?[〇零一二两三四五六七八九十廿百千万亿]+(?:[年月日号时点个岁元]|月份)?|[年月日号级]"
    "|(?:星期|周|礼拜)[一二三四五六日天末]|[今明昨][日天晚]|农历|[正腊]月|初[一二三四五六七八九十]"
)
