//! Changing logical volumes.

use brine_runtime::prelude::*;
use brine_toolkit::tool::flags;

use super::Call;
use super::display::{lvdisplay, named};

const CREATION_OPTIONS: [&str; 17] = [
    "activate",
    "chunksize",
    "contiguous",
    "discards",
    "minor",
    "mirrors",
    "monitor",
    "permission",
    "persistent",
    "poolmetadatasize",
    "readahead",
    "regionsize",
    "stripes",
    "stripesize",
    "type",
    "virtualsize",
    "zero",
];
const CREATION_FLAGS: [&str; 4] = ["ignoremonitoring", "nosync", "noudevsync", "thin"];

/// A size with a unit, or a number or share of extents.
#[derive(Clone, Params)]
pub struct Amount {
    pub size: Option<String>,
    pub extents: Option<String>,
}

impl Amount {
    /// As an option of the tools, or what is wrong with it.
    fn option(&self) -> Result<[&str; 2], &'static str> {
        let [size, extents] =
            [&self.size, &self.extents].map(|amount| amount.as_deref().filter(|amount| !amount.is_empty()));
        match (size, extents) {
            (Some(size), None) => Ok(["-L", size]),
            (None, Some(extents)) => Ok(["-l", extents]),
            (Some(_), Some(_)) => Err("Error: Please specify only one of size or extents"),
            (None, None) => Err("Error: Either size or extents must be specified"),
        }
    }
}

#[derive(Params)]
pub struct Layout {
    #[default(false)]
    pub thinvolume: bool,
    #[default(false)]
    thinpool: bool,
    #[default(false)]
    pub force: bool,
}

/// The path of a volume. `group` may go on to name a thin pool.
pub fn path_of(group: &str, name: &str) -> Result<String> {
    Ok(format!("/dev/{}/{}", named(group.split('/').next().unwrap_or(group))?, named(name)?))
}

/// Makes a logical volume of `size` or of `extents`, and describes it.
///
/// `snapshot` names the volume to take a snapshot of. For a `thinvolume`, `vgname` is `group/pool`. Other
/// keywords are options of `lvcreate`.
///
///     salt '*' lvm.lvcreate logs data size=10G
#[function]
pub fn lvcreate(
    context: &Context,
    lvname: &str,
    vgname: &str,
    #[group] amount: Amount,
    snapshot: Option<&str>,
    pv: Option<&str>,
    #[group] layout: Layout,
    kwargs: Keywords,
) -> Result<Value> {
    let path = path_of(vgname, lvname)?;
    let (naming, amount): (&[&str], _) = match (layout.thinvolume, layout.thinpool, amount.option()) {
        (.., Err(mistake)) => return Ok(mistake.into()),
        (true, true, _) => return Ok("Error: Please set only one of thinvolume or thinpool to True".into()),
        (true, _, Ok(["-L", size])) => (&["--thin", "-n"], ["-V", size]),
        (true, ..) => return Ok("Error: Thin volume size cannot be specified as extents".into()),
        (_, true, Ok(amount)) => (&["--thinpool"], amount),
        (.., Ok(amount)) => (&["-n"], amount),
    };
    let origin = snapshot.filter(|origin| !origin.is_empty()).map(|origin| format!("{vgname}/{origin}"));
    let call =
        Call::new("lvcreate").options(naming).operands([lvname])?.options(flags([("-s", origin.is_some())]));
    let call = call
        .operands([origin.as_deref().unwrap_or(vgname)])?
        .options(amount)
        .operands(pv.filter(|pv| !pv.is_empty()))?;
    let call = call.keywords(&kwargs, &CREATION_OPTIONS, &CREATION_FLAGS).agreeing(layout.force);
    let report = call.report(context, format!("Logical volume \"{lvname}\" created."))?;
    let facts = lvdisplay(context, &path, true)?;
    facts.update(&report);
    Ok(facts.into())
}

/// Removes a logical volume, with all that it holds.
///
///     salt '*' lvm.lvremove logs data
#[function]
pub fn lvremove(
    context: &Context,
    lvname: &str,
    vgname: &str,
    #[default(true)] force: bool,
) -> Result<String> {
    let volume = format!("{}/{}", named(vgname)?, named(lvname)?);
    let complaint = Call::new("lvremove").operands([volume])?.agreeing(force).run(context)?;
    Ok(complaint.unwrap_or_else(|| format!("Logical volume \"{lvname}\" successfully removed")))
}

#[derive(Params)]
pub struct Resizing {
    pub size: Option<String>,
    pub lvpath: Option<String>,
    pub extents: Option<String>,
    #[default(false)]
    pub force: bool,
    #[default(false)]
    pub resizefs: bool,
}

impl Resizing {
    fn run(self, context: &Context, call: Call, done: &str) -> Result<Dict> {
        let (amount, path) =
            (Amount { size: self.size, extents: self.extents }, self.lvpath.unwrap_or_default());
        let Ok(option) = amount.option().inspect_err(|mistake| log::error!("{mistake}")) else {
            return Ok(Dict::new());
        };
        let call =
            call.options(flags([("--resizefs", self.resizefs)])).options(option).operands([named(&path)?])?;
        call.report(context, format!("Logical volume \"{path}\" successfully {done}."))
    }
}

/// Grows a logical volume, or with `force` shrinks it. `resizefs` fits its file system too.
///
///     salt '*' lvm.lvresize +2G /dev/data/logs resizefs=True
#[function]
pub fn lvresize(context: &Context, #[group] resizing: Resizing) -> Result<Dict> {
    let call = Call::new("lvresize").options([if resizing.force { "--force" } else { "-qq" }]);
    resizing.run(context, call, "resized")
}

/// Grows a logical volume. `resizefs` grows its file system too.
///
///     salt '*' lvm.lvextend +2G /dev/data/logs
#[function]
pub fn lvextend(context: &Context, #[group] resizing: Resizing) -> Result<Dict> {
    let call = Call::new("lvextend").agreeing(resizing.force);
    resizing.run(context, call, "extended")
}
