{-# LANGUAGE CPP #-}
{-# LANGUAGE ScopedTypeVariables #-}

-- | Reports the constructor layouts in interface files. libheapvis builds it with the compiler that
-- wrote them, and runs it as
--
-- > InterfaceReader LIBDIR GHC_FLAG... < REQUESTS
--
-- Each request is a line @UNIT MODULE@. A unit that no package database has is read from the @-i@
-- directories. Each response is a table in the encoding of model/layout_table.h, with properties:
--
-- * @module@: the request;
-- * @file@, repeated: the interface files from which the layouts follow;
-- * @absent@, repeated: where one of those was looked for and not found;
-- * @error@: why the module's own interface cannot be read;
-- * @incomplete@, repeated: why a constructor is left out.
module Main (main) where

import Control.Exception
import Control.Monad
import Control.Monad.IO.Class (liftIO)
import Data.Bifunctor (first)
import Data.Foldable (toList)
import Data.IORef
import Data.List
import Data.Maybe
import GHC
import GHC.IO.Encoding (setFileSystemEncoding)
import GHC.StgToCmm.Closure (NonVoid (..))
import GHC.StgToCmm.Layout (mkVirtConstrOffsets)
import System.Directory (doesFileExist)
import System.Environment (getArgs)
import System.IO

#if __GLASGOW_HASKELL__ >= 900
import GHC.Builtin.Types (consDataCon, tupleDataCon)
import GHC.Builtin.Types.Prim (charPrimTyCon)
import GHC.Core.ConLike (ConLike (..))
import GHC.Core.Coercion (coercionKind)
import GHC.Core.DataCon
import GHC.Core.TyCo.Rep (Scaled (..), Type (..))
import GHC.Core.TyCon
import GHC.Core.Type
import GHC.Data.FastString (unpackFS)
import GHC.Data.Pair (pSnd)
import GHC.Iface.Load (loadSysInterface)
import GHC.Tc.Utils.Monad (initIfaceLoad)
import GHC.Types.Name hiding (varName)
import GHC.Types.Name.Cache (nsNames)
import GHC.Types.Name.Env (lookupNameEnv)
import GHC.Types.RepType
import GHC.Unit.Info (unitImportDirs)
import GHC.Unit.Module
import GHC.Unit.State (lookupUnit)
import qualified GHC.Utils.Outputable as Outputable
#else
import BasicTypes (Boxity (..), Fixity (..))
import Coercion (coercionKind)
import ConLike (ConLike (..))
import DataCon
import FastString (unpackFS)
import HscTypes (eps_PTE, hscEPS, hsc_NC)
import LoadIface (loadSysInterface)
import Module
import Name hiding (varName)
import NameCache (nsNames)
import NameEnv (lookupNameEnv)
import qualified Outputable
import Packages (importDirs, lookupPackage)
import Pair (pSnd)
import RepType
import TcRnMonad (initIfaceLoad)
import TyCoRep (Type (..))
import TyCon
import Type
import TysPrim (charPrimTyCon)
import TysWiredIn (consDataCon, tupleDataCon)
#endif

#if __GLASGOW_HASKELL__ >= 902
import qualified GHC.Data.ShortText as ShortText
import GHC.Driver.Env (HscEnv (..), hscEPS, hsc_units)
import GHC.Driver.Ppr (showSDoc)
import GHC.Driver.Session (targetProfile)
import GHC.Platform.Profile (Profile)
import GHC.Types.Basic (Boxity (..))
import GHC.Types.Fixity (Fixity (..))
import GHC.Unit.External (eps_PTE)
#elif __GLASGOW_HASKELL__ >= 900
import GHC.Driver.Types (eps_PTE, hscEPS, hsc_NC)
import GHC.Types.Basic (Boxity (..), Fixity (..))
#endif

#if __GLASGOW_HASKELL__ >= 904
import Control.Concurrent.MVar (readMVar)
#endif
#if __GLASGOW_HASKELL__ >= 900 && !MIN_VERSION_GLASGOW_HASKELL(9,14,2,0)
import GHC.Unit.State (UnitDatabase (..))
#if __GLASGOW_HASKELL__ >= 904
import GHC.Unit.Env (HomeUnitEnv (..), ue_currentUnit, ue_updateHomeUnitEnv)
#endif
#endif
#if __GLASGOW_HASKELL__ >= 906
import Language.Haskell.Syntax.Basic (field_label)
#endif

data Session = Session
  { environment :: HscEnv
  , flags :: DynFlags
  , homeUnit :: String
  , -- | "hi", "p_hi" or "dyn_hi".
    packageSuffix :: String
  , -- | The modules on whose interfaces the current response depends.
    dependencies :: IORef [Module]
  }

main :: IO ()
main = do
  encoding <- mkTextEncoding "UTF-8//ROUNDTRIP"
  setFileSystemEncoding encoding
  mapM_ (`hSetEncoding` encoding) [stdin, stdout]
  libdir : arguments <- getArgs
  input <- getContents
  let requests = [(unit, name) | [unit, name] <- map words (lines input)]
  remaining <- withSession libdir arguments "main" $ \session -> do
    -- A session is costly, so another unit gets one only if it has an interface to read.
    let needsOwnSession (unit, name)
          | unit == "main" || isJust (getImportDirectories session (makeUnit unit)) = return False
          | otherwise = isJust . snd <$> findInterface session (makeModule "main" name)
    others <- filterM needsOwnSession requests
    others <$ mapM_ (respond session) (filter (`notElem` others) requests)
  forM_ (nub (map fst remaining)) $ \unit -> do
    let unitRequests = filter ((== unit) . fst) remaining
    withSession libdir arguments unit $ \session -> mapM_ (respond session) unitRequests

makeModule :: String -> String -> Module
makeModule unit name = mkModule (makeUnit unit) (mkModuleName name)

withSession :: FilePath -> [String] -> String -> (Session -> IO a) -> IO a
withSession libdir arguments unit action = runGhc (Just libdir) $ do
  initial <- getSessionDynFlags
  parsed <- parseFlags initial (arguments ++ ["-this-unit-id", unit])
  _ <- setSessionDynFlags parsed {ghcMode = OneShot, ghcLink = NoLink}
  when ("-package-db" `elem` arguments) $
    void (setSessionDynFlags =<< mapImportDirectories relocate)
  -- Only the flags that the session now holds have the platform's constants.
  makeSession <- Session <$> getSession <*> getSessionDynFlags
  liftIO (action . makeSession unit (concat tags ++ "hi") =<< newIORef [])
  where
    tags = ["p_" | "-prof" `elem` arguments] ++ ["dyn_" | "-dynamic" `elem` arguments]

-- | A project's database has absolute paths, which are wrong once the project is moved or copied.
relocate :: FilePath -> FilePath -> FilePath
relocate database directory = case (splitAtBuildRoot database, splitAtBuildRoot directory) of
  (Just (project, _), Just (_, rest)) -> project ++ rest
  _ -> directory
  where
    splitAtBuildRoot path = find (isBuildRoot . snd) (reverse (zip (inits path) (tails path)))
    isBuildRoot rest = any (`isPrefixOf` rest) ["/dist-newstyle/", "/.stack-work/"]

-- | Prints the request before it reads anything, so that a crash can be attributed to a module.
respond :: Session -> (String, String) -> IO ()
respond session (unit, name) = do
  putStr (unlines ["heapvis-types 1", unwords ["property module", unit, name]])
  hFlush stdout
  let requested = makeModule unit name
  writeIORef (dependencies session) [requested]
  (_, path) <- findInterface session requested
  when (isJust path) . printOrReport "error" $ do
    _ <- loadInterface session requested
    constructors <- getConstructors session requested
    [] <$ mapM_ (printOrReport "incomplete" . describeBoxed session) constructors
  (absent, paths) <- mapAndUnzipM (findInterface session) =<< readIORef (dependencies session)
  putStr (unlines (map ("property absent " ++) (concat absent)))
  putStr (unlines (map ("property file " ++) (catMaybes paths) ++ ["end"]))
  hFlush stdout

-- | GHC reads interfaces lazily, so any line may throw.
printOrReport :: String -> IO [String] -> IO ()
printOrReport property action = putStr =<< handle report (force . unlines =<< action)
  where
    force text = text <$ evaluate (foldl' (flip seq) () text)
    report (failure :: SomeException) =
      handle (\(_ :: SomeException) -> return (format "an interface is damaged")) $
        force (format (show failure))
    format message = unwords ["property", property, take 300 (unwords (words message))] ++ "\n"

loadInterface :: Session -> Module -> IO ModIface
loadInterface session = initIfaceLoad (environment session) . loadSysInterface Outputable.empty

-- | The paths that were tried and do not exist, and the first one that does.
findInterface :: Session -> Module -> IO ([FilePath], Maybe FilePath)
findInterface session owner = search $ case getImportDirectories session (getUnit owner) of
  Just directories -> makePaths (packageSuffix session) directories
  Nothing
    | getUnitString owner == homeUnit session ->
        makePaths (getHomeSuffix (flags session)) (importPaths (flags session))
    | otherwise -> []
  where
    makePaths suffix = map (++ "/" ++ moduleNameSlashes (moduleName owner) ++ "." ++ suffix)
    search [] = return ([], Nothing)
    search (path : others) = do
      exists <- doesFileExist path
      if exists then return ([], Just path) else first (path :) <$> search others

-- | All of a loaded module's constructors, exported or not. A loaded interface drops its list of
-- declarations, but their names are in the name cache.
getConstructors :: Session -> Module -> IO [DataCon]
getConstructors session owner = do
  names <- sortOn getOccString . filter isDataConName <$> getCachedNames session owner
  declarations <- eps_PTE <$> hscEPS (environment session)
  let findThing name = wiredInNameTyThing_maybe name `mplus` lookupNameEnv declarations name
      declared = [con | Just thing <- map findThing names, Just con <- [getDataCon thing]]
      -- Built-in syntax has no name in the cache.
      builtin = tyConDataCons (dataConTyCon consDataCon) ++ map (tupleDataCon Boxed) [0 .. 62]
      owned = filter ((== owner) . nameModule . getName) builtin
      isAllocated tycon = not (isNewTyCon tycon || isClassTyCon tycon)
  return (filter (isAllocated . dataConTyCon) (declared `union` owned))
  where
    getDataCon thing = case thing of
      AConLike (RealDataCon con) -> Just con
      _ -> Nothing

-- | Part of a payload: the representations of its values, and its lines given their byte offsets.
data Fragment = Fragment {representations :: [PrimRep], render :: [Int] -> [String]}

instance Semigroup Fragment where
  left <> right = Fragment (representations left ++ representations right) $ \offsets ->
    let (leftOffsets, rightOffsets) = splitAt (length (representations left)) offsets
     in render left leftOffsets ++ render right rightOffsets

instance Monoid Fragment where
  mempty = Fragment [] (const [])

-- | Puts a fragment's lines one level below a line that may depend on the offsets.
nest :: ([Int] -> String) -> Fragment -> Fragment
nest header body = body {render = \offsets -> header offsets : map ("  " ++) (render body offsets)}

-- | The numbers of pointers and of other words, and each value's byte offset in the payload.
layOutPayload :: Session -> [PrimRep] -> (Int, Int, [Int])
layOutPayload session reps = (pointerCount, totalCount - pointerCount, map getOffset sorted)
  where
    layOut = mkVirtConstrOffsets (getProfile (flags session)) . zipWith makeValue [0 :: Int ..]
    makeValue index rep = NonVoid (rep, index)
    (totalCount, pointerCount, located) = layOut reps
    sorted = sortOn (\(NonVoid index, _) -> index) located
    -- GHC's offsets include the header, whose size is the offset of a sole value.
    (_, _, sole) = layOut [IntRep]
    getOffset (_, offset) = offset - sum (map snd sole)

describeBoxed :: Session -> DataCon -> IO [String]
describeBoxed session con = do
  fragment <- describeConstructor session (getParameters con) con id
  let expected = concatMap (typePrimRep . dropMultiplicity) (dataConRepArgTys con)
      (_, _, offsets) = layOutPayload session expected
  unless (map show expected == map show (representations fragment)) $
    fail ("the fields of " ++ getOccString con ++ " do not add up to its representation")
  return (render fragment offsets)

-- | The variables among the arguments of the outermost constructor's result type.
type Parameters = [Maybe TyVar]

getParameters :: DataCon -> Parameters
getParameters con
  | isFamInstTyCon (dataConTyCon con) = []
  | otherwise = map getTyVar_maybe (filterOutInvisibleTypes tycon arguments)
  where
    (tycon, arguments) = splitTyConApp (dataConOrigResTy con)

-- | @instantiate@ gives the constructor's type variables in terms of the outermost one's.
describeConstructor :: Session -> Parameters -> DataCon -> (Type -> Type) -> IO Fragment
describeConstructor session parameters con instantiate = do
  addDependency session (getName con)
  let labels = map getLabel (dataConFieldLabels con) ++ repeat "_"
      types = map (instantiate . dropMultiplicity) (dataConOrigArgTys con)
      decisions = map getDecision (dataConImplBangs con) ++ repeat NotUnpacked
      dictionaries = map (describeDictionary session . instantiate) (dataConTheta con)
  fields <- sequence (zipWith3 (describeField session parameters) labels types decisions)
  fixity <- describeFixity session con
  let body = mconcat (dictionaries ++ fields)
      (pointerCount, wordCount, _) = layOutPayload session (representations body)
      names = [getUnitString (nameModule (getName con)), getModuleString con, getNameString con]
      numbers = map show [dataConTag con - 1, pointerCount, wordCount]
  return (nest (const (unwords ("constructor" : names ++ numbers ++ fixity))) body)
  where
    getDecision (HsUnpack coercion) = Unpacked (instantiate . pSnd . coercionKind <$> coercion)
    getDecision _ = NotUnpacked

-- | An unpacked field has the type that remains after newtypes and type families, if it has any.
data Unpacking = NotUnpacked | Unpacked (Maybe Type)

describeDictionary :: Session -> Type -> Fragment
describeDictionary session predicate = Fragment (typePrimRep predicate) (map describe)
  where
    describe offset = unwords ["dictionary", showIndex offset, "_ ::", showType session predicate]

describeField :: Session -> Parameters -> String -> Type -> Unpacking -> IO Fragment
describeField session parameters label declared unpacking = do
  (newtypes, unwrapped) <- removeNewtypes session declared
  let attributes =
        [label]
          ++ concat [["newtype", name] | name <- newtypes]
          ++ ("type" : encodeTerm parameters maxTermDepth unwrapped)
          ++ ["::", showType session declared]
      line location = unwords (location ++ attributes)
      leaf reps locate = return (Fragment reps (\offsets -> [line (locate offsets)]))
      primitive name rep = leaf [rep] ((name :) . map show)
      unpack packed = do
        let (tycon, arguments) = splitTyConApp packed
            instantiate con = substTyWith (dataConUnivTyVars con) arguments
            describe con = describeConstructor session parameters con (instantiate con)
        alternatives <- mapM describe (tyConDataCons tycon)
        return $ case alternatives of
          [only] -> nest (const (line ["unpacked"])) only
          _ -> describeSum line alternatives
      hasTyCon predicate = any predicate (tyConAppTyCon_maybe unwrapped)
  case (unpacking, typePrimRep unwrapped) of
    (Unpacked packed, _) -> unpack (fromMaybe unwrapped packed)
    _ | hasTyCon isUnboxedTupleTyCon || hasTyCon isUnboxedSumTyCon -> unpack unwrapped
    (_, []) -> leaf [] (const ["void"])
    (_, [rep])
      | isGcPtrRep rep -> leaf [rep] (("pointer" :) . map showIndex)
      | hasTyCon (== charPrimTyCon) -> primitive "char" rep
      | otherwise -> primitive (getPrimitiveName rep) rep
    _ -> fail ("the type " ++ showType session declared ++ " has an unknown representation")

-- | GHC turns a sum into a selector, and then slots that the alternatives share.
describeSum :: ([String] -> String) -> [Fragment] -> Fragment
describeSum line alternatives = nest (line . locateSelector) (Fragment reps renderAlternatives)
  where
    slots = toList (ubxSumRepType (map representations alternatives))
    reps = map slotPrimRep slots
    locateSelector offsets = "sum" : map getPrimitiveName (take 1 reps) ++ map show (take 1 offsets)
    renderAlternatives offsets = concatMap (\each -> render each (locate offsets each)) alternatives
    locate offsets alternative =
      let needed = map primRepSlot (representations alternative)
       in zipWith (getOffset offsets) needed (map (+ 1) (layoutUbxSum (drop 1 slots) needed))
    getOffset offsets slot index
      | slot == FloatSlot && slots !! index /= FloatSlot = error "a Float is in a Double's slot"
      | otherwise = offsets !! index

showIndex :: Int -> String
showIndex offset = show (offset `div` 8)

-- | The names of unboxed sums have spaces in some versions.
getModuleString, getNameString :: NamedThing thing => thing -> String
getModuleString = moduleNameString . moduleName . nameModule . getName
getNameString = filter (/= ' ') . getOccString

getPrimitiveName :: PrimRep -> String
getPrimitiveName rep = case rep of
  Int8Rep -> "int8"
  Int16Rep -> "int16"
  Int32Rep -> "int32"
  Int64Rep -> "int64"
  IntRep -> "int64"
  Word8Rep -> "word8"
  Word16Rep -> "word16"
  Word32Rep -> "word32"
  Word64Rep -> "word64"
  WordRep -> "word64"
  FloatRep -> "float"
  DoubleRep -> "double"
  AddrRep -> "address"
  _ -> error ("unsupported representation " ++ show rep)

-- | The constructors of the newtypes around a type, and what they wrap. A newtype may be recursive.
removeNewtypes :: Session -> Type -> IO ([String], Type)
removeNewtypes session = go []
  where
    go seen current = do
      mapM_ (addDependency session . getName) (getMentionedTyCons current)
      case splitTyConApp_maybe current of
        Just (tycon, arguments)
          | isNewTyCon tycon
          , length arguments >= tyConArity tycon
          , length seen < maxNewtypeCount ->
              go (seen ++ map getOccString (tyConDataCons tycon)) (newTyConInstRhs tycon arguments)
        _ -> return (seen, current)
    getMentionedTyCons (TyConApp tycon arguments) =
      tycon : concatMap getMentionedTyCons (maybeToList (synTyConRhs_maybe tycon) ++ arguments)
    getMentionedTyCons _ = []

maxNewtypeCount, maxTermDepth :: Int
maxNewtypeCount = 16
maxTermDepth = 6

-- | The arguments of a newtype or of a type family say nothing about the parameters of the
-- constructor that is found at run time, so those applications are unknown.
encodeTerm :: Parameters -> Int -> Type -> [String]
encodeTerm parameters depth term
  | Just variable <- getTyVar_maybe term =
      [maybe "?" (('$' :) . show) (elemIndex (Just variable) parameters)]
  | depth > 0 && not (isFunTy term)
  , Just (tycon, allArguments) <- splitTyConApp_maybe term
  , null allArguments || not (isNewTyCon tycon || isTypeFamilyTyCon tycon) =
      let arguments = filterOutInvisibleTypes tycon allArguments
       in (getModuleString tycon ++ "." ++ getNameString tycon ++ "/" ++ show (length arguments))
            : concatMap (encodeTerm parameters (depth - 1)) arguments
  | otherwise = ["?"]

showType :: Session -> Type -> String
showType session = truncateText . unwords . words . showUnqualified (flags session) . Outputable.ppr
  where
    truncateText text = case splitAt 200 text of
      (prefix, []) -> prefix
      (prefix, _) -> prefix ++ "\8230"

describeFixity :: Session -> DataCon -> IO [String]
describeFixity session con
  | not (dataConIsInfix con) = return []
  | con == consDataCon = return ["infix", "5"]
  | otherwise = do
      fixities <- mi_fixities <$> loadInterface session (nameModule (getName con))
      return ["infix", show (maybe 9 getPrecedence (lookup (getOccName con) fixities))]

addDependency :: Session -> Name -> IO ()
addDependency session name = unless (isWiredInName name) $ modifyIORef' (dependencies session) add
  where
    add modules = if nameModule name `elem` modules then modules else nameModule name : modules

-- The rest is what differs between the versions of the GHC API.

parseFlags :: DynFlags -> [String] -> Ghc DynFlags
-- | Changes the package databases that have been read, and gives the flags that load them again.
-- The function gets a database's path and an import directory.
mapImportDirectories :: (FilePath -> FilePath -> FilePath) -> Ghc DynFlags
makeUnit :: String -> PackageUnit
getUnit :: Module -> PackageUnit
getUnitString :: Module -> String
getImportDirectories :: Session -> PackageUnit -> Maybe [FilePath]
getHomeSuffix :: DynFlags -> String
getCachedNames :: Session -> Module -> IO [Name]
getLabel :: FieldLabel -> String
getPrecedence :: Fixity -> Int
showUnqualified :: DynFlags -> Outputable.SDoc -> String

#if __GLASGOW_HASKELL__ >= 900
type PackageUnit = Unit
makeUnit = stringToUnit
getUnit = moduleUnit
getUnitString = unitString . moduleUnit

dropMultiplicity :: Scaled Type -> Type
dropMultiplicity (Scaled _ unscaled) = unscaled
#else
type PackageUnit = UnitId
makeUnit = stringToUnitId
getUnit = moduleUnitId
getUnitString = unitIdString . moduleUnitId

dropMultiplicity :: Type -> Type
dropMultiplicity = id
#endif

#if __GLASGOW_HASKELL__ >= 902
parseFlags initial arguments = do
  logger <- getLogger
  (parsed, _, _) <- parseDynamicFlags logger initial (map noLoc arguments)
  return parsed
getImportDirectories session =
  fmap (map ShortText.unpack . unitImportDirs) . lookupUnit (hsc_units (environment session))
getHomeSuffix = hiSuf_
showUnqualified dflags =
  showSDoc dflags . Outputable.withUserStyle Outputable.neverQualify Outputable.AllTheWay

getProfile :: DynFlags -> Profile
getProfile = targetProfile
#else
parseFlags initial arguments = do
  (parsed, _, _) <- parseDynamicFlags initial (map noLoc arguments)
  return parsed
getHomeSuffix = hiSuf
showUnqualified dflags = Outputable.showSDocForUser dflags Outputable.neverQualify

getProfile :: DynFlags -> DynFlags
getProfile = id
#if __GLASGOW_HASKELL__ >= 900
getImportDirectories session = fmap unitImportDirs . lookupUnit (unitState (flags session))
#else
getImportDirectories session = fmap importDirs . lookupPackage (flags session)
#endif
#endif

#if __GLASGOW_HASKELL__ >= 904
getCachedNames session owner =
  maybe [] nonDetOccEnvElts . (`lookupModuleEnv` owner)
    <$> readMVar (nsNames (hsc_NC (environment session)))
#else
getCachedNames session owner =
  maybe [] occEnvElts . (`lookupModuleEnv` owner) . nsNames
    <$> readIORef (hsc_NC (environment session))
#endif

#if MIN_VERSION_GLASGOW_HASKELL(9,14,2,0)
-- The session indexes the databases as it reads them, so they are left unchanged.
mapImportDirectories _ = getSessionDynFlags
#elif __GLASGOW_HASKELL__ >= 902
mapImportDirectories change = do
  session <- getSession
  setSession (mapDatabases (fmap (map changeDatabase)) session)
  getSessionDynFlags
  where
    changeDatabase (UnitDatabase path units) = UnitDatabase path (map (changeUnit path) units)
    changeUnit path unit =
      let changeDirectory = ShortText.pack . change path . ShortText.unpack
       in unit {unitImportDirs = map changeDirectory (unitImportDirs unit)}
#if __GLASGOW_HASKELL__ >= 904
    mapDatabases apply session =
      let units = hsc_unit_env session
          update home = home {homeUnitEnv_unit_dbs = apply (homeUnitEnv_unit_dbs home)}
       in session {hsc_unit_env = ue_updateHomeUnitEnv update (ue_currentUnit units) units}
#else
    mapDatabases apply session = session {hsc_unit_dbs = apply (hsc_unit_dbs session)}
#endif
#elif __GLASGOW_HASKELL__ >= 900
mapImportDirectories change = do
  dflags <- getSessionDynFlags
  return dflags {unitDatabases = map changeDatabase <$> unitDatabases dflags}
  where
    changeDatabase (UnitDatabase path units) = UnitDatabase path (map (changeUnit path) units)
    changeUnit path unit = unit {unitImportDirs = map (change path) (unitImportDirs unit)}
#else
mapImportDirectories change = do
  dflags <- getSessionDynFlags
  return dflags {pkgDatabase = map changeDatabase <$> pkgDatabase dflags}
  where
    changeDatabase (path, units) = (path, map (changeUnit path) units)
    changeUnit path unit = unit {importDirs = map (change path) (importDirs unit)}
#endif

#if __GLASGOW_HASKELL__ >= 906
getLabel = unpackFS . field_label . flLabel
#else
getLabel = unpackFS . flLabel
#endif

#if __GLASGOW_HASKELL__ >= 912
getPrecedence (Fixity precedence _) = precedence
#else
getPrecedence (Fixity _ precedence _) = precedence
#endif
