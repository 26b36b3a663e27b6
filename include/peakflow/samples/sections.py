"""What the sample headlines are composed of. The teams, firms and works are invented."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Section:
    """A news section. Its headlines join a lead and a tail, each filled in from a template.

    Spaces separate the templates, and the words that can fill a slot.
    """

    name: str
    share: float
    leads: str
    tails: str
    words: dict[str, str]


SHARED_WORDS = {
    "city": "北京 上海 广州 深圳 杭州 南京 成都 武汉 西安 重庆 天津 苏州 长沙 青岛 厦门 郑州 "
    "合肥 昆明 沈阳 大连 济南 福州 宁波 无锡",
    "few": "2 3 4 5 6 7 8 9",
    "many": " ".join(map(str, range(10, 100))),
    "month": " ".join(f"{month}月" for month in range(1, 13)),
}

SECTIONS = (
    Section(
        "体育",
        0.16,
        "{league}{stage}{team}队{beat}{team}队 {team}队{player}{feat}助球队{beat}对手 "
        "{league}第{few}轮{team}队主场{beat}{team}队 {city}{team}队{player}{league}{feat}",
        "{player}第{many}分钟{feat} 主教练赛后{praise}{player} 球队{few}连胜{goal} "
        "{player}赛季第{few}次{feat} 球迷{praise}球队{goal}",
        {
            "league": "足球联赛 足协杯 超级杯 冠军联赛 杯赛 甲级联赛 U21联赛",
            "stage": "半决赛 决赛 小组赛 淘汰赛 揭幕战 附加赛",
            "team": "猛虎 雄鹰 海狮 飞豹 蓝鲸 烈马 金狮 战狼 火凤 银狐",
            "beat": "战胜 绝杀 逆转 大胜 险胜 力克 击败 点球淘汰",
            "player": "前锋 中场 后卫 队长 外援 小将 老将 替补球员",
            "feat": "进球 头球破门 梅开二度 任意球破门 远射破门 送出助攻 罚进点球",
            "praise": "称赞 盛赞 感谢 力挺 祝贺",
            "goal": "晋级 领跑积分榜 逼近冠军 提前保级 升至榜首 锁定主场优势",
        },
    ),
    Section(
        "财经",
        0.15,
        "{index}{when}{move}{sector}板块{lead} {sector}板块{move}带动{index}{when}走势 "
        "A股{when}{move}{sector}股{lead} {investor}{trade}{sector}股{index}{move}",
        "{investor}{trade}{many}亿元 两市成交额{volume}{many}% {many}只个股{limit} "
        "{investor}{view}{month}股市行情 {investor}连续{few}日{trade}",
        {
            "index": "沪指 深成指 创业板指 恒指 大盘 股指 沪深300指数",
            "when": "早盘 午后 尾盘 开盘 收盘 盘中",
            "move": "上涨 下跌 震荡 反弹 跳水 走强 回调 冲高回落",
            "sector": "银行 券商 保险 煤炭 钢铁 白酒 有色 电力 军工 石油",
            "lead": "领涨 领跌 拉升 活跃 走弱 护盘",
            "investor": "基金 机构 私募 外资 主力资金 股民 ETF资金",
            "trade": "加仓 减持 净买入 净卖出 增持 抛售",
            "volume": "放大 萎缩 增加 回落",
            "limit": "涨停 跌停 创新高 逆市上涨 停牌",
            "view": "看好 看淡 热议 观望",
        },
    ),
    Section(
        "科技",
        0.14,
        "{brand}{launch}{trait}{device} {brand}新款{device}{model}{sale} "
        "{trait}{device}{brand}{model}评测 {brand}{device}{model}升级{part}",
        "搭载{grade}{part}售价{many}99元 {part}性能提升{many}% 配备{grade}{part}支持{feature} "
        "{grade}{part}续航{many}小时 系统更新加入{feature}",
        {
            "brand": "星驰 云帆 极光 蓝芯 光年 磐石 Nuvo Zeno",
            "launch": "发布 推出 曝光 展示 预售",
            "trait": "旗舰 轻薄 智能 高性能 入门级 5G 大屏",
            "device": "手机 智能手机 折叠屏手机 平板电脑 笔记本电脑 游戏手机",
            "model": "X1 X3 S7 S9 Pro Max Air Mini",
            "sale": "上市 开售 降价 亮相 发布",
            "grade": "全新 自研 高端 新一代 低功耗",
            "part": "芯片 处理器 屏幕 摄像头 电池 内存",
            "feature": "无线充电 AI拍照 指纹解锁 WiFi7 语音助手 快充",
        },
    ),
    Section(
        "教育",
        0.13,
        "{city}{exam}{step}{news} {school}{month}公布{subject}专业招生{paper} "
        "{exam}{subject}{advice} {city}{school}{exam}招生{paper}{news}",
        "{many}万考生{act} {teacher}提醒考生{care} {school}扩招{many}0名学生 "
        "{teacher}解读{subject}{point} 录取分数线提高{many}分",
        {
            "exam": "高考 中考 考研 自考 艺考 MBA联考",
            "step": "报名时间 成绩查询 志愿填报 录取结果 考试大纲 分数线",
            "news": "公布 出炉 确定 有调整",
            "school": "高校 重点大学 师范大学 职业院校 理工大学 民办高校",
            "subject": "英语 数学 语文 物理 化学 历史 政治",
            "paper": "简章 计划 政策 章程",
            "advice": "复习攻略 真题解析 备考指南 答题技巧 冲刺试题",
            "act": "报名 参加考试 备考 等待录取 填报志愿",
            "teacher": "名师 招生办 教育部门 班主任 阅卷老师",
            "care": "带好准考证 合理填报志愿 按时报名 重视课本 调整复习节奏",
            "point": "考点 试卷 命题趋势 评分标准",
        },
    ),
    Section(
        "房产",
        0.12,
        "{city}{month}{home}{figure}{trend} {area}{estate}{layout}{sale} "
        "{city}楼市{policy}{home}{figure}{trend} {city}{area}楼盘{layout}{sale}",
        "均价每平米{many}000元 开发商推出{many}套{layout}房源 购房者{mood}{home}市场 "
        "{home}房价{trend}{few}% 买房{offer}{few}万元",
        {
            "home": "新房 二手房 商品房 住宅 公寓 别墅",
            "figure": "房价 成交量 均价 库存 供应量",
            "trend": "环比上涨 环比下降 同比回升 同比下滑 企稳回升",
            "area": "城东 城西 城南 城北 新区 滨江 地铁沿线",
            "estate": "翠湖花园 锦绣家园 云栖公馆 澜山别院 梧桐小区 望江楼盘",
            "layout": "两居 三居 四居 小户型 精装现房 LOFT户型",
            "sale": "开盘 在售 热销 即将交房 开始认购",
            "policy": "限购松绑后 房贷降息后 首付下调后 调控加码后",
            "mood": "观望 涌入 重返 关注",
            "offer": "优惠 补贴 首付直降 全款立减",
        },
    ),
    Section(
        "娱乐",
        0.11,
        "{genre}电影《{work}》{event} {star}主演{genre}片《{work}》{event} "
        "电视剧《{work}》{city}{show} {star}携新片《{work}》亮相{festival}",
        "首周票房突破{few}亿 导演{talk}{topic} {star}{talk}{topic} "
        "{many}万观众{react} 影片入围{festival}{few}项大奖",
        {
            "genre": "喜剧 动作 科幻 悬疑 爱情 古装 动画 3D",
            "work": "长夜灯火 南风渡 雾中信 归途无声 半城烟 纸月亮船 第七封信 青石巷 远山来客",
            "event": "首映 定档 上映 杀青 曝光预告片 发布海报",
            "star": "影帝 影后 人气演员 新人演员 当红明星 喜剧明星",
            "show": "开机 热播 杀青 举行首映礼 取景拍摄",
            "festival": "电影节 影展 颁奖典礼 电影盛典",
            "talk": "畅谈 揭秘 回应 分享 回忆",
            "topic": "拍摄花絮 角色 剧本 续集 幕后故事 演技争议",
            "react": "想看 打出高分 走进影院 热议剧情",
        },
    ),
    Section(
        "健康",
        0.10,
        "{season}{illness}高发{people}需{guard} {city}医院{illness}患者{rise} "
        "{people}{habit}易患{illness} {doctor}详解{people}{illness}{aspect}",
        "{doctor}建议{remedy} {few}种{food}有助预防疾病 出现{symptom}应及时就医 "
        "{remedy}可降低{many}%患病风险 {many}岁患者{symptom}{few}天后确诊",
        {
            "season": "春季 夏季 秋季 冬季 换季",
            "illness": "流感 高血压 糖尿病 肺炎 胃病 心脏病 颈椎病 哮喘",
            "people": "老人 儿童 孕妇 上班族 中年人 青少年",
            "guard": "注意预防 尽早治疗 定期体检 科学用药",
            "rise": "增多 激增 趋于年轻 排队就诊",
            "habit": "熬夜 久坐 高盐饮食 缺乏运动 过度劳累",
            "doctor": "医生 中医 疾控专家 营养师 主任医师",
            "aspect": "症状 治疗方法 病因 用药误区",
            "remedy": "接种疫苗 清淡饮食 规律睡眠 坚持锻炼 补充维生素D 每年体检",
            "food": "蔬菜 水果 粗粮 食物",
            "symptom": "发烧 咳嗽 头晕 胸闷 失眠 腹痛",
        },
    ),
    Section(
        "天气",
        0.09,
        "{city}气象台发布{storm}{color}预警 {front}来袭{region}{day}有{storm} "
        "{city}{day}{sky}转{storm} {front}影响{city}{day}迎{storm}",
        "{extreme}气温{change}{few}℃ 局地降水量达{many}毫米 市民出行注意{care} "
        "{region}{storm}天气将持续{few}天 阵风{few}级气温{change}明显",
        {
            "storm": "暴雨 大雪 雷阵雨 大风 强降雨 雨夹雪 大雾",
            "color": "蓝色 黄色 橙色 红色",
            "front": "冷空气 寒潮 台风 强对流天气 暖湿气流",
            "region": "华北 华南 江南 东北 西南 沿海地区 长江中下游",
            "day": "今天 明天 今夜 周末 未来三天 下周",
            "sky": "晴 多云 阴 小雨",
            "extreme": "最高 最低 夜间 白天 平均",
            "change": "下降 骤降 回升 升高",
            "care": "防寒保暖 携带雨具 道路结冰 防范雷电 路面积水",
        },
    ),
)
