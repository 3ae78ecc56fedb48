"""The spellings of currencies, units and bounds, each with the one spelling that stands for it."""


def _table(rows: str) -> dict[str, str]:
    """From rows such as `kg: kilo, kilos`, parted by semicolons or lines."""
    table: dict[str, str] = {}
    for row in filter(str.strip, rows.replace("\n", ";").split(";")):
        name, _, others = (part.strip() for part in row.partition(":"))
        table |= {spelling.strip(): name for spelling in (name, *others.split(",")) if spelling}
    return table


CURRENCY_SIGNS = "$£¤¥֏؋৳฿៛" + "".join(map(chr, range(0x20A0, 0x20C1)))
CURRENCY_MARKS = _table(
    """
    $: USD, US$; €: EUR; £: GBP; ¥: JPY; ₹: INR, Rs, Rs.; ₩: KRW; ₽: RUB; ₺; ₪: ILS; ₦: NGN
    CAD: C$, CA$; AUD: A$, AU$; NZD: NZ$; HKD: HK$; SGD: S$; MXN: MX$; BRL: R$; CNY: RMB
    CHF; SEK; NOK; DKK; PLN; CZK; HUF; ZAR; AED; SAR; KES; IDR; THB; BTC; ETH
    """
) | {sign: sign for sign in CURRENCY_SIGNS}
"""These stand before or after their number."""

CURRENCIES = CURRENCY_MARKS | _table(
    """
    $: usd, dollar, dollars, us dollars, dólares, dollari, 美元, ドル
    €: eur, euro, euros, 欧元, ユーロ
    £: gbp, pounds sterling; ¥: yen, 円; ₹: rupee, rupees; ₩: 원; CNY: yuan, 元; PLN: zł
    kr: kronor, kroner; francs: franc; pesos: peso; cents: cent, ¢, centimes; pence
    """
)

SCALES = _table(
    """
    thousand: 千; million: millions, millionen, millones, mio, mn; 万; 億: 亿; lakh: lakhs
    billion: bn, milliard, milliards, milliarden; trillion: tn; crore: crores
    """
)
MONEY_SCALES = SCALES | _table("thousand: k; million: m, mm; billion: b; trillion: t")
"""A letter is a scale only in a sum of money: 5m alone is five metres."""

PERIODS = _table(
    """
    seconds: second, sec, secs, s, seconde, secondes, sekunde, sekunden, segundo, segundos, 秒
    minutes: minute, min, mins, minuten, minuto, minutos, minuti, 分, 分钟, 分間, 분, минут
    hours: hour, h, hr, hrs, heure, heures, stunde, stunden, hora, horas, 時間, 小时, 시간, часов
    days: day, calendar day, calendar days, jour, jours, tag, tage, tagen, día, días, dias
    days: giorni, dagen, dni, дней, дня, 日, 日間, 天, 일; nights: night, nuit, nuits
    business days: business day, working day, working days, jours ouvrés, jours ouvrables
    business days: werktage, werktagen, días hábiles, 営業日, 个工作日
    weeks: week, wk, wks, semaine, semaines, woche, wochen, semana, semanas, 週間, 周, 주
    months: month, mo, mois, monat, monate, monaten, mes, meses, mesi, か月, ヶ月, 个月, 개월
    years: year, yr, yrs, ans, jahr, jahre, jahren, año, años, anos, anni, лет, 年, 年間, 년
    """
)
UNITS = PERIODS | _table(
    """
    %: percent, per cent, pct, pour cent, prozent, por ciento; ‰; percentage points: pp; bps
    °C: ° C, ºC, °c, C, celsius, degrees celsius, degrees c, degrés celsius, grad celsius
    °F: ° F, ºF, °f, F, fahrenheit, degrees fahrenheit, degrees f; K: k, kelvin
    °: º, degree, degrees, degrés, grad, grados, 度; am: a.m., a.m; pm: p.m., p.m
    ms: millisecond, milliseconds; µs: μs, microseconds; ns: nanoseconds
    µg: μg, mcg, ug, microgram, micrograms; mg: milligram, milligrams; ng; IU; mmol; mol; mEq; ppm
    g: gram, grams, gramme, grammes, gramm, gramos; kg: kgs, kilo, kilos, kilogram, kilograms
    tonnes: tonne, t; tons: ton; lb: lbs; pounds: pound; oz: ounce, ounces; fl oz: fluid ounces
    ml: millilitre, millilitres, milliliter, milliliters; cl; dl; µl: μl; cc
    l: L, litre, litres, liter, liters; gallons: gallon, gal; pints: pint; cups: cup
    tsp: teaspoon, teaspoons; tbsp: tablespoon, tablespoons; kcal: calories; kJ; J: joules
    nm; Nm; µm: μm, microns; mm: millimetre, millimetres, millimeter, millimeters
    cm: centimetre, centimetres, centimeter, centimeters; m: metre, metres, meter, meters, mètres
    km: kilometre, kilometres, kilometer, kilometers, kilomètres; M; m²: m2; m³: m3; km²; cm²
    inches: inch; feet: foot, ft; yards: yard, yd; miles: mile, mi; sq ft: square feet
    acres: acre; hectares: hectare, ha; mph; km/h: kph, kmh; knots: knot; rpm; bpm; fps; dB; px
    V: volt, volts; mV; kV; amps: amp, amperes; mA; mAh; Ah; W: watt, watts; mW; kW; MW; GW
    Wh; kWh: kwh; MWh; hp; Hz; kHz; MHz; GHz; Pa; kPa; MPa; bar; psi; mmHg; Ω: ohm, ohms
    bits: bit; bytes: byte; B; KB: kB, kilobytes; MB: megabytes; GB: gigabytes; TB: terabytes
    Kb: kb; Mb; Gb; KiB; MiB; GiB; TiB; kbps; Mbps; Gbps
    """
)
"""A spelling is looked up as written, then in lower case."""

BOUNDS = _table(
    """
    <: less than, fewer than, lower than, under, below, moins de, weniger als, menos de
    >: more than, greater than, higher than, over, above, plus de, mehr als, más de
    ≤: <=, ≦, ⩽, at most, up to, no more than, not more than, maximum of, jusqu'à, bis zu, hasta
    ≥: >=, ≧, ⩾, at least, no less than, not less than, no fewer than, minimum of, au moins
    ≥: mindestens, al menos; ≠: !=; ±: +/-
    """
)
BOUNDS_AFTER = _table(
    """
    ≥: +, or more, or above, or over, or higher, 以上
    ≤: or less, or fewer, or below, 以下; <: 未満
    """
)
