"""The ordinary words of English headlines. Any other word is taken for a name.

Case cannot tell names: feeds come in lower case and in title case. One form of a word is enough,
unless its other forms have other stems.
"""

# Words that unrelated headlines share every day.
EVERYDAY = """
accuse act action add admit agree ahead aim allow amid announce appeal approve area arrest ask
attack back ban battle beat become begin best better bid big biggest bill blame boost boss break
bring build business buy call campaign car case cause centre center change charge chief child
children city claim clash clear close come community company concern confirm consider continue cost
could council country court crash cut day dead deal death decision defend demand deny despite die
drop early end expect face fail fall family fear fight final find fire first follow force former
found free fund future game give go goes going good government govt great group happy head health
hear help high higher hit hold home hope hospital house include increase injure investigate issue
jail job join keep key kill know last late latest launch law lead leader leave life like live local
long look lose loss lost low lower made major make man market meet men million minister miss move mp
national need new news next night offer official old open order part pay people photo place plan
play point police post power prepare president price probe project promise propose protest public
push put question raise reach ready record reject release remain report return reveal review rise
road rule run said sale say school search second see seek send service set share show sign stand
star start state stay step still stop strike study support take talk target team tell test thing
think third threat threaten three time top town trial try turn update urge video vote want warn
watch week welcome win woman women won work worker world year
christmas easter halloween thanksgiving
"""

ORDINARY = """
abandon ability able abroad absence abuse academic accelerate accept access accident accommodation
account achieve acid acknowledge acquire acquisition acquit active activist actor actress actual ad
adapt address adjourn adjust administration admission adopt adult advance advantage adventure
advertise advice advise advocate affair affect afford afraid aftermath afternoon aftershock age
agency agenda agent aggressive ago agreement agriculture aid air aircraft airline airport airstrike
airway alarm album alcohol alert alive allegation allege allegedly alliance ally alone alternative
amateur amaze ambassador ambition ambulance ambush amend amount analysis analyst analyze ancient
anger angry animal ankle anniversary annual answer anti anticipate anxiety apart apartment apologise
apologize apology app apparent appear applaud application apply appoint approach arm armed army
argue argument arrival arrive arson art article artist aside assault assembly assess asset assist
associate assume assure asylum athlete attempt attend attention attorney attract auction audience
audit author authority auto automatic available avalanche average avert avoid await award aware away
awful axe baby backlash bad bag bail bailout balance ball ballot band bank banker bankrupt
bankruptcy bar bargain barrier base baseball bash basic basis basketball bat battery batter bay
beach bear beautiful beauty bed beef beer beg began behavior behaviour behind belief believe bell
belong bench benchmark benefit bet beyond bias bike billion billionaire bird birth birthday bishop
bit bite bitter black blackout blast blaze bleak blind blizzard block blockade blog blood blow blue
board boat body bold bolster bomb bomber bond bone bonus book boom boot border born borrow bottle
bottom bought bounce bound bowl box boy boycott boyfriend brace brain brake branch brand brave brawl
breach breakdown breakfast breakthrough breast breath breed bribe bribery bridge brief bright
brilliant broad broadcast broke broken broker brother brought brown brutal bubble budget bug builder
built bull bullet bully bump burden bureau burglary burn burst bury bus bushfire businessman bust
busy button buyer buzz cabinet cable calm came camera camp campus cancel cancer candidate cap
capacity capital capsize captain capture carbon card care career cargo carrier carry cash casino
cast casualty cat catch cattle caught caution cease ceasefire celebrate celebrity cell cent central
century ceo ceremony certain chain chair chairman challenge chamber champ champion championship
chance chancellor channel chaos chapter character charity chart chase chat cheap cheaper cheat check
cheer chemical chicken chip choice choose chose church cite citizen civil civilian class classic
clean cleanup client climate climb clinch clinic clock closer closure clothes cloud cloudy club clue
co coach coal coalition coast coastal code coffee cold collapse collect college collide collision
color colour combat combine comeback comedy comfort command commander comment commercial commission
commissioner commit committee commodity common communication commuter compare compensation compete
competition complain complaint complete complex compromise computer concede concept concert conclude
condemn condition conduct conference confess confident conflict confront confuse congress connect
consecutive consent conservation conservative conspiracy constitution construction consult consumer
contact contain contaminate contend content contest contract contribute control controversial
controversy convention conversation convict convince convoy cook cool cooperation cop cope copy core
corner coroner corp corporate correct corruption councillor count counter county coup couple course
cover coverage crack crackdown craft crazy create creator credit creditor creek crew cricket crime
criminal cripple crisis critic criticise crop cross crowd crown crucial crude cruise crush cry
culture cup curb cure curfew currency current custody customer cyber cyberattack cycle cyclist
cyclone dad daily dairy dam damage dance danger dare dark dash data date daughter dawn deadline
deadly dealer debate debris debt debut decade decide decisive declare decline deep deepen default
defeat defence defense deficit define defy degree delay delegate delete delight deliver delivery
democracy democrat demolish demonstrate department departure deploy deport deposit depression depth
deputy derail describe desert deserve design desperate destroy destruction detail detain detect
detention determine devastate develop device diagnose diet differ difficult dig digital dinner dip
diplomat direct director dirty disable disagree disappear disappoint disaster disclose discount
discover discovery discrimination discuss disease dismiss displace display dispute disrupt distance
district dive diver divide dividend division divorce doctor document dog dollar domestic dominate
donate donor door dope double doubt downgrade download downturn dozen draft drag drain drama
dramatic draw dream dress drew drift drill drink drive driver drone drought drove drown drug drunk
dry due dump duo dust duty dying eager earlier earn earnings earth earthquake ease easier east
eastern easy eat economic economist economy edge edition editor education effect effort eight
elderly elect electric electronic eliminate elite email embassy embrace emerge emission emotion
employ employee employer empty enable encourage endanger endorse enemy energy enforce engage engine
enhance enjoy enough ensure enter enterprise entertain entire entry environment environmental envoy
epic epicenter epicentre epidemic episode equal equip equity era error erupt eruption escalate
escape essential establish estate estimate ethnic evacuate evaluate eve evening event everyone
everything evidence evil ex exact exam examine example exceed exchange excite exclude exclusive
excuse execute exercise exhibit exist exit expand expansion expel expense experience expert expire
explain explode exploit explore explosion export expose express extend extension extra extradite
extreme eye facility fact factor factory fade failure fair faith fake fallen fallout false fame
famous fan far fare farewell farm farmer fashion fast faster fastest fat fatal fate father fault
favor favorite favour favourite feature federal fee feed feel feet fell felt female fence ferry
festival fever fewer field fierce fifth fighter figure file fill film finance financial fine finger
finish firearm firefighter firm fiscal fish fisherman fishermen fit five fix flag flame flash flat
flaw fled flee fleet flight float flood floor flow flu fly focus fog foil food fool foot footage
football forecast foreign forest forever forget form formal fortune forum forward fought foul
foundation founder four fourth frame franchise fraud freedom freeze freight fresh friend front
frozen fruit frustrate fuel fugitive full fun fundraiser funeral funny furious fury gain gallery
gamble gang gap garden gas gate gather gave gay gear gender gene general generate giant gift girl
girlfriend given glass global globe glory goal god gold golden golf gone goods governor grab grade
graduate grain grand grant grass grave green grew grid grief grim grip ground grow grower growth
guarantee guard guess guest guidance guide guideline guilty gulf gun gunman gunmen guy hack hacker
hail hair half hall halt hammer hamper hand handle hang happen harass harbor harbour hard harm harsh
harvest hate haul hazard headline headquarters heal healthy heard heart heat heatwave heavy hedge
height held helicopter hell heritage hero hidden hide highest highlight highway hijack hike hill
hint hire historic history hoax hole holiday homeless homicide honest honor honour horoscope horror
horse host hostage hot hotel hour household huge human humanitarian hundred hunger hunt hurdle
hurricane hurt husband ice icon idea identify identity ignite ignore ill illegal image imagine
immediate immigrant immigration imminent immune impact impeach implement import impose impossible
impress improve inc incentive inch incident income incredible independent index indicate indict
indigenous individual indoor industry infant infect inflation influence inform infrastructure
initial injury inmate inner innocent innovation inquest inquiry insider insight insist insolvency
inspect inspector inspire install institute insurance insurer insurgent integrate intelligence
intend intense intensify interest interim international internet intervene interview introduce
invade invasion invent invest investment investor invite involve iron island isolate item jackpot
jam jet jobless joint joke jolt journalist journey joy judge judgment jump junior jury justice
justify keen kept kick kid kidnap killer kind king kiss kitchen knee knew knife knock known lab
label labor labour lack lady laid lake land landfall landmark landslide lane language large larger
largest lash later laugh launder lawmaker lawsuit lawyer lay layoff leadership league leak lean leap
learn lease lecture led left leg legacy legal legend legislation lend lender length lesson letter
level levy liberal library licence license lie lifestyle lift light lightning limit line lineup
linger link liquid list listen little load loan lobby locate lock lockdown log lone longer longest
loom loose loot lord loser lot lottery loud love lover lowest ltd luck lucky lunch lure luxury
machine mad magazine magic magistrate magnitude mail main maintain maker male mall manage mandate
manhunt manslaughter manufacture map marathon margin marine mark marriage marry mask mass massacre
massive master match mate material matter maximum maybe mayor meal mean measure meat medal media
medical medicine mega member memo memorial memory mental mention menu merge merger mess message met
metal meter method metre mid middle midnight migrant mild mile milestone militant military milk mill
mind mine miner mini minimum ministry minor minute miracle mislead missile mission mistake mix mob
mobile mock mode model moderate modern modest mom moment momentum monetary money monitor monster
month mood moon morning mortgage mother motion motor motorcycle motorist mount mountain mourn mouth
movement movie mull multi multiple mum murder museum music mystery myth nab naked name narrow native
natural navy near nearly necessary neck negative negotiate neighbor neighbour neighborhood nerve
nervous net network newborn newspaper nice nightmare nine nobody nod noise nominate nominee non
normal north northeast northern northwest note notice novel nuclear number nurse object observe
obtain occupy occur ocean odd offence offend offense offensive office offshore oil ok older oldest
ongoing online operate opinion opponent opportunity oppose opposition opt optimism option ordeal
organ organise origin original oust outage outbreak outcome outcry outline outlook output outrage
outside overall overcome overdose overhaul overnight overseas overtake overtime overturn owe owner
pace pack package pact page paid pain paint pair palace pandemic panel panic paper parade parent
park parliament parole partial participate partner partnership party pass passage passenger passion
passport past patch patent path patient patrol pause payment payout peace peak pedestrian penalty
pension percent percentage perfect perform period permanent permission permit persist person pet
petition petrol phase phone physical pick picture piece pile pill pilot pipe pipeline pirate pitch
plague plain plane planet plant plastic platform player playoff plea plead please pledge plenty plot
plug plummet plunge plus pm poise poison pole policeman policy politician politics poll pollute pool
poor pop popular population porn port pose position positive possess possible postpone pot potential
pound pour poverty practice praise pray pre predict prefer pregnancy pregnant preliminary premier
premiere premium presence present preserve presidential press pressure pretty prevent preview
previous pride priest primary prime prince princess principal print prior priority prison prisoner
privacy private prize pro probable problem proceed process produce product profession professor
profile profit program programme progress prominent promote prompt proof proper property prosecute
prosecutor prospect protect proud prove provide province provoke publish pull pump punch punish
pupil purchase purpose pursue pursuit puzzle quake qualify quality quarantine quarter queen quest
queue quick quiet quit quiz quota quote race racial racism racist radar radiation radical radio rage
raid rail railway rain rainfall rally ramp ran range rank ransom rape rapid rare rate rattle raw ray
react read reader real realistic reality rear reason reassure rebel rebound rebuild recall recap
receive recent recession recipe recognise recognize recommend recover recovery recruit recycle red
redesign reduce reduction reef reel refer referee referendum refinery reflect reform refuge refugee
refund refuse regain regard regime region register regret regular regulate rehab reign reinstate
relate relationship relax relief relieve religion religious relocate rely remark remember remind
remote remove renew rent reopen repair repay repeal repeat replace reply reportedly represent
republic republican reputation request require rescue rescuer research resemble reserve reshuffle
resident resign resist resolution resolve resort resource respect respond response rest restart
restaurant restore restrict restructure result resume retail retain retaliate rethink retire retreat
reunion reunite revamp revenge revenue reverse revise revive revolt revolution reward rich richter
rid ride rider rift rig right ring riot rip risen risk rival river rob robber robbery robot rock
rocket role roll rollout romance roof rookie room root rose rough round roundup rout route routine
row royal rubble ruin rumor rumour runner rural rush sack sad safe safety saga sail sailor salary
sample sanction sand satellite satisfy save saw scale scam scan scandal scare scenario scene
schedule scheme science scientist scoop score scramble scrap screen scrutiny sea seal season seat
secret secretary section sector secure seed seeker seem seen seismic seize seizure select self sell
seller selloff semi semifinal senate senator senior sense sent sentence sentiment separate sequel
serial series serious serve server session setback settle settlement seven sever sex sexual shadow
shake shaken shallow shame shape shareholder shark sharp shatter shed shelf shell shelter shelve
sheriff shield shift shine ship shipment shire shirt shock shoe shook shoot shooter shop shopper
shore short shortage shortfall shot shoulder showcase showdown shower shown shrink shrug shut
shutdown sick side siege sight signal significant silence silent silver similar simple sing singer
single sink sister sit site situation six sixth size ski skill skin skip sky slain slam slap slash
slate slaughter sleep slide slight slim slip slow slowdown slower sluggish slump small smaller smart
smartphone smash smile smoke smuggle snap snatch sneak snow snub soar soccer social society soft
software solar sold soldier solid solo solution solve son song soon sorry sort sought soul sound
source south southeast southern southwest space spare spark speak speaker special species spec
spectacular speculate speech speed spell spend spent spike spill spin spirit split spoil spokesman
sponsor sport spot spotlight spray spread spree spring spur spy squad square squeeze stab stability
stable stadium staff stage stake stalemate stall stamp stampede stance standard standoff startup
statement station statistic statue status steady steal steam steel steep steer stem stick stimulus
sting stir stock stole stolen stone storage store storm story straight strain strand strange
strategy stream street strength strengthen stress stretch strict string strip stroke strong stronger
strongest struck structure struggle stuck student studio stuff stumble stun stunt style subject
submit subscriber subsidy suburb succeed success successor sudden sue suffer sugar suggest suicide
suit summer summit summon sun sunny super supermarket supplier supply supreme sure surface surge
surgeon surgery surpass surplus surprise surrender surround surveillance survey survive survivor
suspect suspend suspension suspicious sustain swap swear sweep sweet swell swept swift swim swing
switch sworn symbol system table tablet tackle tactic taken takeover tale talent tally tank tanker
tap tape tariff task taskforce taste tax taxi taxpayer tea teach teacher tear tease tech technical
technology teen teenage teenager telecom television temperature temple temporary ten tender tennis
tense tension tent term terminal terrible territory terror terrorist testify testimony text thank
theater theatre theft theme theory therapy thief thieves thin thought thousand threw thrill thriller
thrive throw thrown thunderstorm thwart ticket tide tie tight tighten timeline tiny tip tire title
tobacco toddler together told toll tone took tool topple tornado torture total touch tough tougher
tour tourism tourist tournament tout tower toxic toy trace track trade trader tradition traffic
trafficking tragedy tragic trail trailer train transfer transform transit transition transplant
transport trap trash trauma travel treasure treasury treat treatment treaty tree tremor trend
tribunal tribute trick trigger trillion trim trio trip triple triumph troop trophy tropical trouble
truce truck true trust truth tsunami tumble tune tunnel turbine turmoil turnaround tv tweet twice
twin twist type typhoon ugly ultimate ultimatum unable unanimous uncertain uncertainty unchanged
unclear uncover undercover undergo underground undermine understand underwater underway unemployment
unexpected unfair unhappy uni union unique unit unite unity university unknown unleash unless
unlikely unlock unprecedented unrest unsafe unusual unveil upbeat upcoming upgrade upheld uphold
upper upset urban urgent user usual utility vacation vaccine valley value van vandal vanish various
vast vegetable vehicle venture venue verdict verge version vessel vet veteran veto vice victim
victory view viewer village violate violence violent viral virtual virus visa vision visit visitor
vital voice volatile volcano volume volunteer voter vow vulnerable wage wait waive wake walk wall
war ward warehouse warm warrant warship wary wash waste watchdog water wave weak weaken weaker
wealth weapon wear weather web website wedding weed weigh weight welfare well went west western wet
whale wheat wheel whip white whole wide widen widespread widow wife wild wildfire wildlife wind
window wine wing winner winter wipe wire wireless wish withdraw witness woe wonder woo wood word
workforce workplace workshop worldwide worry worse worsen worst worth wound wow wrap wreck wreckage
write writer written wrong wrote yard yes yet yield young younger youngest youth zero zone zoo
"""

CALENDAR = """
january february march april june july august september october november december jan feb mar apr
jun jul aug sep sept oct nov dec monday tuesday wednesday thursday friday saturday sunday mon tue
tues wed thu thur thurs fri today tonight tomorrow yesterday weekend
"""

# A country or a continent, and the other words for it, its people and their things.
COUNTRIES = """
afghanistan:afghan africa:african algeria:algerian america:american argentina:argentine,argentinian
asia:asian australia:australian austria:austrian bangladesh:bangladeshi belgium:belgian
bolivia:bolivian brazil:brazilian britain:british,uk bulgaria:bulgarian cambodia:cambodian
canada:canadian chile:chilean china:chinese colombia:colombian croatia:croatian cuba:cuban
denmark:danish ecuador:ecuadorian egypt:egyptian ethiopia:ethiopian europe:european finland:finnish
france:french germany:german greece:greek haiti:haitian hungary:hungarian india:indian
indonesia:indonesian iran:iranian iraq:iraqi ireland:irish israel:israeli italy:italian
japan:japanese kenya:kenyan korea:korean kuwait:kuwaiti latvia:latvian lebanon:lebanese libya:libyan
malaysia:malaysian mexico:mexican morocco:moroccan myanmar:burma,burmese nepal:nepalese,nepali
netherlands:dutch nigeria:nigerian norway:norwegian pakistan:pakistani palestine:palestinian
peru:peruvian philippines:filipino poland:polish portugal:portuguese romania:romanian russia:russian
scotland:scottish serbia:serb,serbian somalia:somali spain:spanish sudan:sudanese sweden:swedish
switzerland:swiss syria:syrian taiwan:taiwanese thailand:thai tunisia:tunisian turkey:turkish
uganda:ugandan ukraine:ukrainian venezuela:venezuelan vietnam:vietnamese wales:welsh yemen:yemeni
zimbabwe:zimbabwean
"""

# Other countries, and the states and large cities that English headlines name most.
PLACES = """
adelaide alabama alaska albania amsterdam angola arizona arkansas armenia athens atlanta auckland
azerbaijan baghdad bahrain baltimore bangkok beijing beirut belarus berlin bosnia boston brisbane
brussels cairo california cameroon canberra carolina chicago colorado congo connecticut cyprus czech
dakota dallas damascus darwin delaware delhi denver detroit dubai dublin england estonia eu fiji
florida gaza georgia ghana guatemala hawaii hobart honduras houston iceland idaho illinois indiana
iowa istanbul jakarta jamaica jerusalem kabul kansas kazakhstan kentucky kiev kosovo kyiv laos
liberia lithuania london louisiana madagascar madrid maine mali manchester manila maryland
massachusetts melbourne miami michigan minnesota mississippi missouri mongolia montana montreal
moscow mozambique mumbai nebraska nevada nicaragua niger nsw nt nyc nz ohio oklahoma oman ontario
oregon panama paraguay paris pennsylvania perth philadelphia qatar qld quebec queensland rome rwanda
sa samoa saudi seattle senegal seoul shanghai singapore slovakia slovenia sydney tanzania tasmania
tehran tennessee texas tokyo tonga toronto uruguay utah vancouver vermont vic virginia wa washington
wisconsin wyoming york zambia zealand
"""
