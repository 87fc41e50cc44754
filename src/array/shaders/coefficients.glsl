// The polynomials and constants of the mathematical functions. library.hpp explains the format.
//
// Each polynomial is a least-squares fit at Chebyshev nodes, weighted by its share in the result of
// the function that uses it. The coefficients were rounded in turn from the constant term up, and
// the rest fitted again. The stated error is relative to that result, before any rounding.

//= exp_series_f32
// Approximates (e^x - 1 - x) / x^2, for |x| < 0.354.
// The error is below 2^-27.
float exp_series_f32(float x) {
    precise float p = 0.0013757073;
    p = MAD(p, x, 0.008370356);
    p = MAD(p, x, 0.04166956);
    p = MAD(p, x, 0.16666506);
    p = MAD(p, x, 0.49999988);
    return p;
}
//= exp_series_f64
// The error is below 2^-57.
double exp_series_f64(double x) {
    precise double p = 2.5024024372173903e-08LF;
    p = MAD(p, x, 2.763411626533672e-07LF);
    p = MAD(p, x, 2.755752115446663e-06LF);
    p = MAD(p, x, 2.480148232735372e-05LF);
    p = MAD(p, x, 0.00019841269568259326LF);
    p = MAD(p, x, 0.0013888888954000976LF);
    p = MAD(p, x, 0.008333333333470748LF);
    p = MAD(p, x, 0.041666666666490354LF);
    p = MAD(p, x, 0.16666666666666444LF);
    p = MAD(p, x, 0.5000000000000016LF);
    return p;
}

//= log_series_f32
// Approximates (2 atanh(s) - 2s) / s^3, for x = s^2 and |s| < 0.172.
// The error is below 2^-30.
float log_series_f32(float x) {
    precise float p = 0.29871237;
    p = MAD(p, x, 0.39977574);
    p = MAD(p, x, 0.66666776);
    return p;
}
//= log_series_f64
// The error is below 2^-59.
double log_series_f64(double x) {
    precise double p = 0.14799487338447104LF;
    p = MAD(p, x, 0.1531368752092411LF);
    p = MAD(p, x, 0.1818357906686337LF);
    p = MAD(p, x, 0.22222198273544116LF);
    p = MAD(p, x, 0.28571428745551214LF);
    p = MAD(p, x, 0.3999999999939863LF);
    p = MAD(p, x, 0.6666666666666737LF);
    return p;
}

//= wide_log_series_f32
// Approximates (2 atanh(s) - 2s - 2s^3 / 3) / s^5, for x = s^2 and |s| < 0.172.
// The error is below 2^-36.
float wide_log_series_f32(float x) {
    precise float p = 0.23430432;
    p = MAD(p, x, 0.28546575);
    p = MAD(p, x, 0.4000016);
    return p;
}
//= wide_log_series_f64
// The error is below 2^-73.
double wide_log_series_f64(double x) {
    precise double p = 0.1199934463524945LF;
    p = MAD(p, x, 0.11673471560320936LF);
    p = MAD(p, x, 0.13336390183866967LF);
    p = MAD(p, x, 0.15384554771347336LF);
    p = MAD(p, x, 0.18181818905015118LF);
    p = MAD(p, x, 0.2222222221721108LF);
    p = MAD(p, x, 0.28571428571446694LF);
    p = MAD(p, x, 0.39999999999999974LF);
    return p;
}

//= sin_series_f32
// Approximates (sin(s) - s) / s^3, for x = s^2 and |s| < 0.81.
// The error is below 2^-27.
float sin_series_f32(float x) {
    precise float p = -0.00019495522;
    p = MAD(p, x, 0.008332014);
    p = MAD(p, x, -0.16666652);
    return p;
}
//= sin_series_f64
// The error is below 2^-57.
double sin_series_f64(double x) {
    precise double p = 1.588640235956938e-10LF;
    p = MAD(p, x, -2.5050578847895976e-08LF);
    p = MAD(p, x, 2.7557312549652133e-06LF);
    p = MAD(p, x, -0.00019841269826530484LF);
    p = MAD(p, x, 0.008333333333318347LF);
    p = MAD(p, x, -0.16666666666666616LF);
    return p;
}

//= cos_series_f32
// Approximates (cos(s) - 1 + s^2 / 2) / s^4, for x = s^2 and |s| < 0.81.
// The error is below 2^-32.
float cos_series_f32(float x) {
    precise float p = 2.4411793e-05;
    p = MAD(p, x, -0.0013887129);
    p = MAD(p, x, 0.04166664);
    return p;
}
//= cos_series_f64
// The error is below 2^-63.
double cos_series_f64(double x) {
    precise double p = -1.1352419070345926e-11LF;
    p = MAD(p, x, 2.0875583625966352e-09LF);
    p = MAD(p, x, -2.7557313326685207e-07LF);
    p = MAD(p, x, 2.4801587285945148e-05LF);
    p = MAD(p, x, -0.0013888888888868493LF);
    p = MAD(p, x, 0.04166666666666657LF);
    return p;
}

//= tan_series_f32
// Approximates (tan(s) - s) / s^3, for x = s^2 and |s| < 0.81.
// The error is below 2^-28.
float tan_series_f32(float x) {
    precise float p = 0.004771252;
    p = MAD(p, x, -0.0007244714);
    p = MAD(p, x, 0.0114896335);
    p = MAD(p, x, 0.02102465);
    p = MAD(p, x, 0.05411109);
    p = MAD(p, x, 0.13332196);
    p = MAD(p, x, 0.33333364);
    return p;
}
//= tan_series_f64
// The error is below 2^-58.
double tan_series_f64(double x) {
    precise double p = 1.1440989662269906e-05LF;
    p = MAD(p, x, -3.185428868447186e-05LF);
    p = MAD(p, x, 6.436578494591535e-05LF);
    p = MAD(p, x, -4.5010349230442014e-05LF);
    p = MAD(p, x, 8.298513895759969e-05LF);
    p = MAD(p, x, 7.46448797107019e-05LF);
    p = MAD(p, x, 0.00024734272154962794LF);
    p = MAD(p, x, 0.0005878248746522898LF);
    p = MAD(p, x, 0.0014562608272583732LF);
    p = MAD(p, x, 0.003592069529707863LF);
    p = MAD(p, x, 0.008863241034040497LF);
    p = MAD(p, x, 0.021869488199543697LF);
    p = MAD(p, x, 0.05396825398050954LF);
    p = MAD(p, x, 0.1333333333331067LF);
    p = MAD(p, x, 0.3333333333333348LF);
    return p;
}

//= asin_series_f32
// Approximates (asin(s) - s) / s^3, for x = s^2 and |s| <= 0.5.
// The error is below 2^-27.
float asin_series_f32(float x) {
    precise float p = 0.0421625;
    p = MAD(p, x, 0.024178796);
    p = MAD(p, x, 0.045471452);
    p = MAD(p, x, 0.07495277);
    p = MAD(p, x, 0.16666754);
    return p;
}
//= asin_series_f64
// The error is below 2^-55.
double asin_series_f64(double x) {
    precise double p = 0.03185833708891584LF;
    p = MAD(p, x, -0.016145358394133603LF);
    p = MAD(p, x, 0.019478022070293LF);
    p = MAD(p, x, 0.006546235643823274LF);
    p = MAD(p, x, 0.01216504090053214LF);
    p = MAD(p, x, 0.013885856581683516LF);
    p = MAD(p, x, 0.01735964424884176LF);
    p = MAD(p, x, 0.0223717618113127LF);
    p = MAD(p, x, 0.03038195899692208LF);
    p = MAD(p, x, 0.04464285683105815LF);
    p = MAD(p, x, 0.07500000000335101LF);
    p = MAD(p, x, 0.16666666666665406LF);
    return p;
}

//= atan_series_f32
// Approximates (atan(s) - s) / s^3, for x = s^2 and |s| <= 1.
// The error is below 2^-25.
float atan_series_f32(float x) {
    precise float p = 0.002896782;
    p = MAD(p, x, -0.016271403);
    p = MAD(p, x, 0.043053366);
    p = MAD(p, x, -0.075386465);
    p = MAD(p, x, 0.10659566);
    p = MAD(p, x, -0.14209399);
    p = MAD(p, x, 0.19993566);
    p = MAD(p, x, -0.33333144);
    return p;
}
//= atan_series_f64
// The error is below 2^-54.
double atan_series_f64(double x) {
    precise double p = -2.0072156883635626e-05LF;
    p = MAD(p, x, 0.00022124276890699007LF);
    p = MAD(p, x, -0.001156243709941533LF);
    p = MAD(p, x, 0.0038349399454997764LF);
    p = MAD(p, x, -0.009145955847376657LF);
    p = MAD(p, x, 0.01692679345516062LF);
    p = MAD(p, x, -0.025775967206658687LF);
    p = MAD(p, x, 0.034029424141711694LF);
    p = MAD(p, x, -0.040904101680290315LF);
    p = MAD(p, x, 0.04672953234635137LF);
    p = MAD(p, x, -0.052388909335477976LF);
    p = MAD(p, x, 0.05877218477119283LF);
    p = MAD(p, x, -0.06665842927349687LF);
    p = MAD(p, x, 0.07692210446450642LF);
    p = MAD(p, x, -0.09090900986466441LF);
    p = MAD(p, x, 0.11111110662140117LF);
    p = MAD(p, x, -0.14285714270658062LF);
    p = MAD(p, x, 0.19999999999740556LF);
    p = MAD(p, x, -0.33333333333331744LF);
    return p;
}

//= tanh_series_f32
// Approximates (tanh(s) - s) / s^3, for x = s^2 and |s| <= 0.625.
// The error is below 2^-27.
float tanh_series_f32(float x) {
    precise float p = -0.005701635;
    p = MAD(p, x, 0.02063543);
    p = MAD(p, x, -0.053738292);
    p = MAD(p, x, 0.13331419);
    p = MAD(p, x, -0.3333328);
    return p;
}
//= tanh_series_f64
// The error is below 2^-56.
double tanh_series_f64(double x) {
    precise double p = -1.6077188444448463e-05LF;
    p = MAD(p, x, 7.715357709509668e-05LF);
    p = MAD(p, x, -0.00022857197242785423LF);
    p = MAD(p, x, 0.0005863201152168961LF);
    p = MAD(p, x, -0.0014549598448376487LF);
    p = MAD(p, x, 0.0035919893245427805LF);
    p = MAD(p, x, -0.008863221014018957LF);
    p = MAD(p, x, 0.02186948757606972LF);
    p = MAD(p, x, -0.05396825393120126LF);
    p = MAD(p, x, 0.13333333333261696LF);
    p = MAD(p, x, -0.3333333333333285LF);
    return p;
}

//= erf_series_f32
// Approximates erf(s) / s - 1, for x = s^2 and |s| <= 1.
// The error is below 2^-29.
float erf_series_f32(float x) {
    precise float p = 7.919902e-05;
    p = MAD(p, x, -0.0008030654);
    p = MAD(p, x, 0.005190726);
    p = MAD(p, x, -0.026855124);
    p = MAD(p, x, 0.11283618);
    p = MAD(p, x, -0.3761263);
    p = MAD(p, x, 0.12837917);
    return p;
}
//= erf_series_f64
// The error is below 2^-55.
double erf_series_f64(double x) {
    precise double p = -7.783072047256754e-10LF;
    p = MAD(p, x, 1.3712628814674872e-08LF);
    p = MAD(p, x, -1.6206608356867929e-07LF);
    p = MAD(p, x, 1.6447154868122808e-06LF);
    p = MAD(p, x, -1.4924712509522804e-05LF);
    p = MAD(p, x, 0.0001205529346521502LF);
    p = MAD(p, x, -0.000854832591965114LF);
    p = MAD(p, x, 0.005223977605729029LF);
    p = MAD(p, x, -0.026866170643026575LF);
    p = MAD(p, x, 0.11283791670943219LF);
    p = MAD(p, x, -0.3761263890318347LF);
    p = MAD(p, x, 0.12837916709551256LF);
    return p;
}

//= erfc_series_f32
// Approximates erfc(s) e^(s^2), for x = 1 / s - 0.625 and 1 <= s <= 6.
// The error is below 2^-27.
float erfc_series_f32(float x) {
    precise float p = 0.024628675;
    p = MAD(p, x, -0.042946875);
    p = MAD(p, x, 0.02360919);
    p = MAD(p, x, 0.043584876);
    p = MAD(p, x, -0.17238353);
    p = MAD(p, x, 0.38228473);
    p = MAD(p, x, 0.30595294);
    return p;
}
//= erfc_series_f64
// The error is below 2^-55.
double erfc_series_f64(double x) {
    precise double p = -0.014827538448031724LF;
    p = MAD(p, x, 0.02994650244589719LF);
    p = MAD(p, x, -0.02469885707623617LF);
    p = MAD(p, x, 0.007302594637728596LF);
    p = MAD(p, x, 0.009246739952037859LF);
    p = MAD(p, x, -0.021442449590775917LF);
    p = MAD(p, x, 0.02773731713692609LF);
    p = MAD(p, x, -0.025881357484090508LF);
    p = MAD(p, x, 0.014955716227221262LF);
    p = MAD(p, x, 0.0035411017057174416LF);
    p = MAD(p, x, -0.025365791259059117LF);
    p = MAD(p, x, 0.04329646311171457LF);
    p = MAD(p, x, -0.04703827445234492LF);
    p = MAD(p, x, 0.023328124413435094LF);
    p = MAD(p, x, 0.043769317874466LF);
    p = MAD(p, x, -0.17239473879430434LF);
    p = MAD(p, x, 0.3822837550809534LF);
    p = MAD(p, x, 0.3059529922709411LF);
    return p;
}

// Each constant is the sum of its components, of which the first is the largest.

//= half_pi_f32
const vec3 half_pi_f32 = vec3(1.5707964, -4.371139e-08, -1.7151245e-15);
//= half_pi_f64
const dvec3 half_pi_f64 =
    dvec3(1.5707963267948966LF, 6.123233995736766e-17LF, -1.4973849048591698e-33LF);
//= two_thirds_f32
const vec2 two_thirds_f32 = vec2(0.6666667, -1.9868216e-08);
//= two_thirds_f64
const dvec2 two_thirds_f64 = dvec2(0.6666666666666666LF, 3.700743415417188e-17LF);
//= log2_e_f32
const vec2 log2_e_f32 = vec2(1.442695, 1.925963e-08);
//= log2_e_f64
const dvec2 log2_e_f64 = dvec2(1.4426950408889634LF, 2.0355273740931033e-17LF);
//= log10_e_f32
const vec2 log10_e_f32 = vec2(0.4342945, -1.010305e-08);
//= log10_e_f64
const dvec2 log10_e_f64 = dvec2(0.4342944819032518LF, 1.098319650216765e-17LF);
//= ln2_f32
// The first component is short, so that its product with an exponent is exact.
const vec2 ln2_f32 = vec2(0.69314575, 1.4286068e-06);
//= ln2_f64
const dvec2 ln2_f64 = dvec2(0.6931471805601177LF, -1.7239444525614835e-13LF);

//= two_over_pi_words_f32
// The binary digits of 2 / pi, after two words of zeros for its integer part.
const uint two_over_pi_words_f32[9] = {
    0x00000000u, 0x00000000u, 0xA2F9836Eu, 0x4E441529u, 0xFC2757D1u, 0xF534DDC0u, 0xDB629599u,
    0x3C439041u, 0xFE5163ABu};
//= two_over_pi_words_f64
const uint two_over_pi_words_f64[39] = {
    0x00000000u, 0x00000000u, 0xA2F9836Eu, 0x4E441529u, 0xFC2757D1u, 0xF534DDC0u, 0xDB629599u,
    0x3C439041u, 0xFE5163ABu, 0xDEBBC561u, 0xB7246E3Au, 0x424DD2E0u, 0x06492EEAu, 0x09D1921Cu,
    0xFE1DEB1Cu, 0xB129A73Eu, 0xE88235F5u, 0x2EBB4484u, 0xE99C7026u, 0xB45F7E41u, 0x3991D639u,
    0x835339F4u, 0x9C845F8Bu, 0xBDF9283Bu, 0x1FF897FFu, 0xDE05980Fu, 0xEF2F118Bu, 0x5A0A6D1Fu,
    0x6D367ECFu, 0x27CB09B7u, 0x4F463F66u, 0x9E5FEA2Du, 0x7527BAC7u, 0xEBE5F17Bu, 0x3D0739F7u,
    0x8A5292EAu, 0x6BFB5FB1u, 0x1F8D5D08u, 0x56033046u};
